/*
 * Builds a text file of the source tree into the program, as a string:
 *
 *	WM_EMBED(wm_flame_script, "viewer/flame/flame.js");
 *
 * The name is global, so it needs the prefix. cmake/Embed.cmake finds the sources that do this,
 * and rebuilds them when anything under viewer/ changes.
 */
#pragma once

#define WM_EMBED(name, path)                                \
	__asm__(".pushsection .rodata\n"                    \
		".globl " #name "\n"                        \
		".hidden " #name "\n" #name ":\n"           \
		".incbin \"" WM_SOURCE_ROOT "/" path "\"\n" \
		".byte 0\n"                                 \
		".popsection");                             \
	extern const char name[]

/*
 * Builds in several files of one folder; files is a string that lists them, with commas. The array
 * holds each one's name and then its text, as strings, and ends with an empty name.
 */
#define WM_EMBED_EACH(name, folder, files)                           \
	__asm__(".pushsection .rodata\n"                             \
		".globl " #name "\n"                                 \
		".hidden " #name "\n" #name ":\n"                    \
		".irp file," files "\n"                              \
		".asciz \"\\file\"\n"                                \
		".incbin \"" WM_SOURCE_ROOT "/" folder "/\\file\"\n" \
		".byte 0\n"                                          \
		".endr\n"                                            \
		".byte 0\n"                                          \
		".popsection");                                      \
	extern const char name[]

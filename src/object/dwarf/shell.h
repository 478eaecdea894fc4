/*
 * libdw over sections that we have read, by way of an ELF file of headers alone. Left to itself it
 * would inflate every section with zlib, know neither zstd nor .dwp packages (before 0.191), and
 * open whatever paths the file names.
 */
#pragma once

#include <elfutils/libdw.h>
#include <gelf.h>

#include "base/macros.h"

enum { WM_SHELL_SECTIONS = 8, WM_SHELL_NAME_SIZE = 24 };

struct wm_shell_contents {
	const GElf_Ehdr *model; /* for its byte order and machine */
	const char (*names)[WM_SHELL_NAME_SIZE];
	const struct wm_bytes *sections; /* whose bytes must outlive the shell */
	size_t count;
	void *owner;
};

/* Zero-initialised is closed. */
struct wm_dwarf_shell {
	Dwarf *handle; /* NULL if the sections are of no use */
	Elf *elf;
	struct wm_shell_image *image;
};

/* Close the shell even on failure. */
int wm_dwarf_shell_open(struct wm_dwarf_shell *shell, struct wm_shell_contents contents);
void wm_dwarf_shell_close(struct wm_dwarf_shell *shell);

/* That of the contents which a DIE is from. */
void *wm_dwarf_shell_owner(const Dwarf_Die *die);

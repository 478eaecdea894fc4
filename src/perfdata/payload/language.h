/*
 * How a call chain holds a frame of Python, Java or JavaScript: as an address that no architecture
 * has, which stands for a number. The trailer names that number as an offset of the language's dso.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum wm_language { WM_PYTHON, WM_JAVA, WM_JAVASCRIPT, WM_LANGUAGES };

/* Each language has two. The second is for processes whose word on a source file root must doubt.
 */
enum { WM_LANGUAGE_DSOS = 2 * WM_LANGUAGES };

#define WM_LANGUAGE_BASE UINT64_C(0x6c616e0000000000) /* "lan", then the dso and the number */

/* The name that a recording gives the futexes of Python's global interpreter lock. */
#define WM_GIL_NAME "GIL"

static inline const char *wm_language_dso_name(enum wm_language language)
{
	static const char *const names[] = { "[python]", "[java]", "[javascript]" };

	return names[language];
}

/* It is odd, and means the same one byte lower, where readers look a return address up. */
static inline uint64_t wm_language_address(uint32_t dso, uint32_t number)
{
	return WM_LANGUAGE_BASE + ((uint64_t)dso << 32) + (number << 1 | 1);
}

static inline bool wm_is_language_address(uint64_t address)
{
	return address - WM_LANGUAGE_BASE < (uint64_t)WM_LANGUAGE_DSOS << 32;
}

static inline uint32_t wm_language_address_dso(uint64_t address)
{
	return (uint32_t)((address - WM_LANGUAGE_BASE) >> 32);
}

static inline uint32_t wm_language_address_number(uint64_t address)
{
	return (uint32_t)address >> 1;
}

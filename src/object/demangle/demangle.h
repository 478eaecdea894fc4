/* From a linker's name to one for people: C++, Rust and D. */
#pragma once

#include "base/out.h"

enum wm_name_style {
	WM_NAME_SHORT, /* qualified, without parameters, return type, hash or clone suffix */
	WM_NAME_FULL,
};

/*
 * Go's function cold in package main would look like the cold part of C's main, which the short
 * style folds away. So names from Go carry this suffix in place of ".cold".
 */
#define WM_GO_COLD "\u00b7cold"

/* Parts the candidates in the name of functions that were merged. */
#define WM_NAME_OR " or "

/* Appends the readable form of name to out; name itself if it has none. */
void wm_demangle(const char *name, enum wm_name_style style, struct wm_out *out);

/* Whether two symbols differ at most in the suffixes of copies and pieces, such as .part.0. */
bool wm_same_function(const char *a, const char *b);

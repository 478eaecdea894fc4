/*
 * Makes a demangled C++ name fit to read in a table. It drops the parameters of enclosing functions
 * and lambdas, ABI tags and namespaces, and the standard library's default template arguments.
 */
#pragma once

#include "base/out.h"

/* Shortens, in place, what a memory output holds from start on. */
void wm_shorten_cxx(struct wm_out *out, size_t start);

/*
 * A library opened with RTLD_DEEPBIND looks in its own dependencies first, and so finds libc's
 * malloc before ours. Its allocations would go unseen, and its frees would leave false leaks.
 */
#pragma once

/*
 * Changes the entry for a function in the symbol table of the library that defines it, so that
 * lookups from now on find the replacement. Does nothing if that cannot be done.
 */
void wm_redirect_symbol(const char *name, const void *function, const void *replacement);

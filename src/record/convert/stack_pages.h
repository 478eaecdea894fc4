/*
 * The kernel's copy of a stack stops at the first page that the program has never touched, as in a
 * large, barely used buffer. Reading such a page from outside maps the shared zero page there,
 * which costs the target no memory, and later copies are whole. Zero-initialised is ready.
 */
#pragma once

#include "base/macros.h"

enum { WM_REMEMBERED_GAPS = 256 };

struct wm_stack_pages {
	uint64_t tried[WM_REMEMBERED_GAPS]; /* hashes, so that a gap that stays is not tried for
					       ever */
};

/* A copy of a thread's stack, which could have reached end, stopped at gap. */
void wm_stack_pages_fill(struct wm_stack_pages *pages, int32_t tid, uint64_t gap, uint64_t end);

/*
 * In a Python process, reads the allocating thread's frames, which are gone by the time that the
 * recorder could. They travel at the end of the stack's copy.
 */
#pragma once

#include "base/macros.h"

/* Once, where allocating is allowed. */
void wm_heap_find_python(void);

struct wm_heap_reading {
	struct wm_bytes bytes; /* with their footer; empty if there are none */
	bool *is_taken;
};

struct wm_heap_reading wm_heap_read_python(void);
void wm_heap_release_reading(struct wm_heap_reading *reading);

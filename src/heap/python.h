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
	struct wm_python_room *room;
};

/* is_plain_call says that the thread is neither in a signal's handler nor in the dynamic loader. */
struct wm_heap_reading wm_heap_read_python(bool is_plain_call);
/* For one that is to be sent: names the code that is new to this series, if the thread has the GIL.
 */
void wm_heap_add_code_notes(struct wm_heap_reading *reading, uint64_t series_seed);
void wm_heap_release_reading(struct wm_heap_reading *reading);

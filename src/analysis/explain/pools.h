/*
 * The threads of a pool do the same work, under names that differ in a number. They go by one name,
 * such as worker-*, or else each would have its own origins, and few typical spans to compare with.
 */
#pragma once

#include "base/strings.h"
#include "profile/threads/timeline.h"

/* Zero-initialised is empty. */
struct wm_thread_pools {
	struct wm_strings patterns;
	wm_word_vec names; /* by thread: its pool's, or its own. Equal names are equal pointers */
};

int wm_find_thread_pools(struct wm_thread_pools *pools, const struct wm_timeline *timeline);
void wm_thread_pools_free(struct wm_thread_pools *pools);

/* Merges the CPUs' batches of switches by time, without making a record of each switch. */
#pragma once

#include "base/vec.h"
#include "perfdata/payload/switches.h"

/* Zero-initialised is empty. */
struct wm_switch_merge {
	WM_VEC(struct wm_held_batch *) heap; /* by the time of each one's next item */
	uint64_t added;
	bool has_given; /* the top's item, so the top must move on */
};

void wm_switch_merge_free(struct wm_switch_merge *merge);
/* Copies a batch's sample. */
int wm_switch_merge_add(struct wm_switch_merge *merge, const struct wm_sample *sample);
/* The earliest item up to a time, which lasts until the next call; or NULL. */
const struct wm_switch *wm_switch_merge_next(struct wm_switch_merge *merge, uint64_t until);

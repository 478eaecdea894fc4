/*
 * All the records that come from the kernel and from signposts, drained by threads and put in one
 * order.
 */
#pragma once

#include "record/drain/drain.h"
#include "record/events/sampler.h"

/* Zero-initialised, with ready_fd -1, is closed. */
struct wm_inflow {
	const struct wm_sampler *sampler;
	WM_VEC(struct wm_drain *) drains;
	int ready_fd; /* an eventfd, written when there is something to gather */
	struct wm_order order;
	uint64_t settled; /* no record up to this time is still to come */
	uint64_t dropped; /* for the caller to count and clear */
};

/* How many threads should drain, and how many unwind. */
size_t wm_threads_wanted(const struct wm_sampler *sampler);

/* The helpers go with the rings of tasks, switches and a trace. Close it even on failure. */
int wm_inflow_start(struct wm_inflow *inflow, const struct wm_sampler *sampler,
		    const struct wm_drain_helper helpers[WM_DRAIN_HELPERS]);
/* After this, the next gathering settles everything. */
void wm_inflow_stop(struct wm_inflow *inflow);
void wm_inflow_close(struct wm_inflow *inflow);

/* Asks for what has happened so far to be settled soon. */
void wm_inflow_hurry(struct wm_inflow *inflow);
/* While paused, its threads hold no locks, and the rings fill. */
void wm_inflow_pause(struct wm_inflow *inflow, bool paused);

/* These three append to the order's queue. */
int wm_inflow_gather(struct wm_inflow *inflow);
int wm_inflow_add(struct wm_inflow *inflow, struct wm_bytes record);
/* The records after a time that rings which the kernel overwrites still hold. */
int wm_inflow_dump(struct wm_inflow *inflow, uint64_t after);

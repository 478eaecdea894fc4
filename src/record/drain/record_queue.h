/* The records of all sources, drained by threads and put in one order. */
#pragma once

#include "record/context.h"
#include "record/drain/drain.h"

/* Zero-initialised, with ready_fd -1, is closed. */
struct wm_record_queue {
	const struct wm_record_context *context;
	WM_VEC(struct wm_drain *) drains;
	int ready_fd; /* an eventfd, written when there is something to gather */
	struct wm_order order;
	uint64_t settled; /* no record up to this time is still to come */
	uint64_t dropped; /* for the caller to count and clear */
};

/* Starts the sources' threads. Close the queue even on failure. */
int wm_record_queue_start(struct wm_record_queue *queue, const struct wm_record_context *context);
/* After this, the next gathering settles everything. */
void wm_record_queue_stop(struct wm_record_queue *queue);
void wm_record_queue_close(struct wm_record_queue *queue);

/* Asks for what has happened so far to be settled soon. */
void wm_record_queue_hurry(struct wm_record_queue *queue);
/* While paused, its threads hold no locks, and the rings fill. */
void wm_record_queue_pause(struct wm_record_queue *queue, bool paused);

/* These three append to the order's queue. */
int wm_record_queue_gather(struct wm_record_queue *queue);
int wm_record_queue_add(struct wm_record_queue *queue, struct wm_bytes record);
/* The records after a time that rings which the kernel overwrites still hold. */
int wm_record_queue_dump(struct wm_record_queue *queue, uint64_t after);

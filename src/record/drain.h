/*
 * The thread that empties the rings. It only copies, and of a stack only the part in use, so that
 * it never waits for ordering, unwinding or the disk. If the worker falls too far behind, samples
 * are dropped and counted; other records are kept, since later samples depend on them.
 */
#pragma once

#include "perfdata/order.h"
#include "record/sampler.h"
#include "record/signpost_feed.h"

struct wm_drain;

struct wm_drained {
	uint64_t settled; /* no record up to this time is still to come */
	uint64_t dropped; /* samples, since the last take */
};

/* Until the drain is stopped, sampler must stay as it is, and signposts is the drain's alone. */
int wm_drain_start(struct wm_sampler *sampler, struct wm_signpost_feed *signposts,
		   struct wm_drain **drain);
/* Empties the rings a last time, which settles everything, and ends the thread. */
void wm_drain_stop(struct wm_drain *drain);
void wm_drain_free(struct wm_drain *drain);

/* Becomes readable when there is something to take. */
int wm_drain_fd(const struct wm_drain *drain);
/* Moves the records drained so far into order. */
int wm_drain_take(struct wm_drain *drain, struct wm_order *order, struct wm_drained *drained);

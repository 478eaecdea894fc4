/*
 * A thread that empties rings. It only copies, and of a stack only the part in use, so that it
 * never waits for ordering, unwinding or the disk. If the worker falls too far behind, samples are
 * dropped and counted; other records are kept, since later samples depend on them.
 */
#pragma once

#include "perfdata/read/order.h"
#include "record/events/ring_set.h"
#include "record/options.h"

struct wm_drain;

/* Short enough that a mapped file is mostly still there when the worker looks for it. */
#define WM_DRAIN_INTERVAL (10 * WM_MS)

enum wm_pass {
	WM_PASS_QUICK,    /* a ring was filling */
	WM_PASS_SETTLING, /* what has been drained is handed over after it */
	WM_PASS_LAST,
};

/* Work that is done in the thread, beside draining. Zero-initialised does none. */
struct wm_drain_helper {
	/* Sees each record but samples. */
	void (*watch)(void *context, const struct wm_layout *layout, const uint8_t *record);
	/* Follows each pass. Returns how long the next one may wait. */
	uint64_t (*work)(void *context, struct wm_drain *drain, enum wm_pass pass);
	void *context;
};

enum { WM_DRAIN_HELPERS = 3 };

struct wm_drain_options {
	const struct wm_header *events;
	WM_VEC(struct wm_cpu_ring *) rings; /* the drain takes this over, even on failure */
	struct wm_drain_helper helpers[WM_DRAIN_HELPERS];
	uint64_t interval;
	size_t flush_size;
	enum wm_affinity affinity;
	size_t max_backlog; /* bytes */
	int ready_fd;       /* an eventfd, written when there is something to take */
};

struct wm_drained {
	uint64_t settled; /* no record up to this time is still to come */
	uint64_t dropped; /* since the last take */
};

/* The events and rings must stay as they are until the drain is stopped. */
int wm_drain_start(const struct wm_drain_options *options, struct wm_drain **started);
/* Empties the rings a last time, which settles everything, and ends the thread. */
void wm_drain_stop(struct wm_drain *drain);
void wm_drain_free(struct wm_drain *drain);

/* Asks for a pass now, to settle what came a moment ago. */
void wm_drain_hurry(struct wm_drain *drain);
/* Holds the thread between two passes, where it has no lock, or lets it go on. */
void wm_drain_pause(struct wm_drain *drain, bool paused);
/* Moves the records drained so far into order. */
int wm_drain_take(struct wm_drain *drain, struct wm_order *order, struct wm_drained *drained);

/*
 * For helpers, in the thread: a further pass; the bytes that wait for the worker, and that may be
 * added; and whole records to add.
 */
void wm_drain_empty_rings(struct wm_drain *drain);
size_t wm_drain_backlog(const struct wm_drain *drain);
size_t wm_drain_room(const struct wm_drain *drain);
void wm_drain_add(struct wm_drain *drain, struct wm_bytes records);
/* Adds a record that goes into the file as it is, ahead of those that wait. Takes it over. */
bool wm_drain_add_untimed(struct wm_drain *drain, struct wm_out *record);

/*
 * A copy of a record for an order, with just the used part of its stack. data is NULL on failure.
 */
struct wm_queued wm_queue_copy(const struct wm_header *events, const uint8_t *record);

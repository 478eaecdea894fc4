/*
 * A thread that polls sources and queues their records. It only copies, and of a stack only the
 * part in use, so that it never waits for ordering, unwinding or the disk. If the recorder's own
 * thread falls too far behind, samples are dropped and counted; other records are kept, since later
 * samples depend on them.
 */
#pragma once

#include "perfdata/layout/header.h"
#include "record/source.h"

/* Short enough that a mapped file is mostly still there when the recorder looks for it. */
#define WM_DRAIN_INTERVAL (10 * WM_MS)

enum { WM_NO_EVENT = INT32_MAX }; /* of an entry in the queue that is no record */

struct wm_drain_options {
	const struct wm_header *events;
	WM_VEC(struct wm_source) sources; /* the drain takes this over, even on failure */
	struct wm_drain *leader; /* whose records the sources watch, if that is another drain */
	bool has_follower;
	uint64_t interval;
	bool flushes_late;  /* its sources leave a few records lying */
	size_t max_backlog; /* bytes */
	int ready_fd;       /* an eventfd, written when there is something to take */
};

struct wm_drained {
	uint64_t settled; /* no record up to this time is still to come */
	uint64_t dropped; /* since the last take */
};

/* The events and sources must stay as they are until the drain is stopped. */
int wm_drain_start(const struct wm_drain_options *options, struct wm_drain **started);
/* Polls a last time, which settles everything, and ends the thread. */
void wm_drain_stop(struct wm_drain *drain);
void wm_drain_free(struct wm_drain *drain);

/* Asks for a pass now, to settle what came a moment ago. */
void wm_drain_hurry(struct wm_drain *drain);
/* Holds the thread between two passes, where it has no lock, or lets it go on. */
void wm_drain_pause(struct wm_drain *drain, bool paused);
/* Moves the records drained so far into order. */
int wm_drain_take(struct wm_drain *drain, struct wm_order *order, struct wm_drained *drained);

/* The rest is for sources, within their poll. This one shows them the leader's latest records. */
void wm_drain_catch_up(struct wm_drain *drain);
/* The bytes that wait for the recorder's own thread, and those that may be added. */
size_t wm_drain_backlog(const struct wm_drain *drain);
size_t wm_drain_room(const struct wm_drain *drain);
/* A record that is expendable is dropped sooner. */
void wm_drain_put(struct wm_drain *drain, const uint8_t *record, bool is_expendable);
void wm_drain_add(struct wm_drain *drain, struct wm_bytes records);
/*
 * For many samples of one event, which nobody watches. They share one allocation, which an entry
 * of WM_NO_EVENT owns. That comes after them all, and is to be passed over.
 */
void wm_drain_add_block(struct wm_drain *drain, uint32_t event, struct wm_bytes samples);
/* A sample that the sources watch, as they do other records. */
void wm_drain_add_watched(struct wm_drain *drain, struct wm_bytes sample);
/* Takes over its data, which need not be a record. False if it is dropped. */
bool wm_drain_add_queued(struct wm_drain *drain, struct wm_queued queued);
/* Adds a record that goes into the file as it is, ahead of those that wait. Takes it over. */
bool wm_drain_add_untimed(struct wm_drain *drain, struct wm_out *record);

/*
 * A copy of a record for an order, with just the used part of its stack. data is NULL on failure.
 */
struct wm_queued wm_queue_copy(const struct wm_header *events, const uint8_t *record);

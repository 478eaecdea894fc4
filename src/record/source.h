/*
 * A source of records: the kernel's rings, BPF's, signposts, the stacks of blocked threads, a
 * hardware trace. Each has a function of its own that opens it. That function adds its events to
 * the context, and then the source itself, with the operations below.
 *
 * Whatever its origin, a record has the kernel's layout for one of the context's events, and
 * CLOCK_MONOTONIC for its time. So all are ordered, unwound and written in the same way.
 */
#pragma once

#include "abi/codec.h"
#include "perfdata/read/order.h"

struct wm_drain; /* takes a source's records; see drain/drain.h */

enum wm_pass {
	WM_PASS_QUICK,    /* a ring was filling */
	WM_PASS_CATCH_UP, /* another source needs the latest records */
	WM_PASS_SETTLING, /* what has been drained is handed over after it */
	WM_PASS_LAST,
};

/* All but poll may be NULL. The first two run on the source's thread, and the rest on the
 * recorder's. */
struct wm_source_ops {
	/* Gives the drain what there is. Returns how long the next call may wait. */
	uint64_t (*poll)(void *state, struct wm_drain *drain, enum wm_pass pass);
	/* Sees each record of the first thread's sources that is not a sample, and batches of
	 * switches. */
	void (*watch)(void *state, const struct wm_layout *layout, const uint8_t *record);

	/* roles has a bit for each wm_role. */
	void (*enable)(void *state, uint64_t roles, bool on);
	/* How many records were dropped in all, if some may be in no LOST record; else 0. */
	uint64_t (*lost)(void *state, uint64_t roles);
	/* Gives the records after a time from buffers that are overwritten, and never polled. */
	int (*dump)(void *state, struct wm_order *order, uint64_t after);
	void (*close)(void *state);
};

/* For a source that reads a target's memory or /proc, where the target could stall it. */
#define WM_INSPECTING_THREAD UINT32_MAX

struct wm_source {
	const struct wm_source_ops *ops;
	void *state;
	uint32_t
		thread; /* sources with the same number share one; those of tasks are on thread 0 */
	const int *wake_fds; /* when one is readable, poll is called at once */
	size_t wake_fd_count;
};

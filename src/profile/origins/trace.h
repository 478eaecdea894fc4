/*
 * Where a thread's time began. Each wait is replaced by what its waker did during it, and so on
 * through threads and processes, always clipped to the wait. Time before a thread's birth is its
 * creator's. A timer, a device or a process that was not recorded ends the trail.
 */
#pragma once

#include "profile/origins/lock_index.h"

/* A wm_state, or one of these. */
enum { WM_THROTTLED = WM_STATE_RUNNABLE + 1, WM_PENDING, WM_ORIGIN_KINDS };

/* "cpu", "blocked", "runnable", "throttled", "pending" or "unknown". */
const char *wm_origin_kind_name(unsigned kind);

/* A wait on the way to an origin. */
struct wm_hop {
	uint32_t thread;
	const struct wm_stretch *wait; /* a shape */
};

/* Some time, and the thread whose it is. */
struct wm_piece {
	uint64_t begin;
	uint64_t end;
	uint32_t thread;
	unsigned kind;
	const struct wm_stretch *shape; /* NULL unless it is a wait */
	const struct wm_hop *path;      /* the traced thread's own wait first */
	size_t depth;
};

/* A longer trail ends at its last wait. */
enum { WM_MOST_HOPS = 512 };

enum wm_habit { WM_HABIT_UNKNOWN, WM_WORKS, WM_POLLS };

struct wm_tracer {
	const struct wm_timeline *timeline;
	/* Gets the pieces in time order; together they cover the time. A failure ends the trace. */
	int (*visit)(void *context, const struct wm_piece *piece);
	void *context;
	/*
	 * A child that its parent had to wait for answers for all the time since its birth. Else
	 * the siblings that happened to exit meanwhile would be blamed.
	 */
	bool follows_lives;

	struct wm_wait_kinds kinds;
	struct wm_lock_index locks;
	WM_VEC(struct wm_exit {
		uint64_t parent;
		uint64_t time;
		uint32_t thread;
	}) exits;                     /* by parent and time, where no wakers were recorded */
	WM_VEC(enum wm_habit) habits; /* by thread */
	struct wm_hop path[WM_MOST_HOPS];
};

/* Sets all but the callback. Free it even on failure. */
int wm_tracer_init(struct wm_tracer *tracer, const struct wm_timeline *timeline);
void wm_tracer_free(struct wm_tracer *tracer);

int wm_trace(struct wm_tracer *tracer, uint32_t thread, uint64_t begin, uint64_t end);

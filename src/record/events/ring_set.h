/*
 * A ring for each of some CPUs. Each belongs to an idle event on the recorder itself, and other
 * events are sent to it with SET_OUTPUT, so it outlasts any of the target's threads.
 */
#pragma once

#include "event/open.h"
#include "event/refusal.h"
#include "ring/ring.h"

/* What becomes of a ring's samples when the recorder falls behind. */
enum wm_ring_worth {
	WM_RING_USUAL,
	WM_RING_PRECIOUS, /* they depend on each other, so they are the last to be dropped */
	WM_RING_SPARE, /* they go first, uncounted, since other samples show that they are missing
			*/
};

struct wm_cpu_ring {
	struct wm_ring ring;
	int fd;
	uint32_t cpu;
	enum wm_ring_worth worth;
};

/* Zero-initialised is closed. */
struct wm_ring_set {
	WM_VEC(struct wm_cpu_ring) rings; /* by CPU */
	bool limited;                     /* by the allowance for locked memory */
	bool backward;
};

struct wm_ring_request {
	const wm_u32_vec *cpus;
	size_t wanted; /* these two are powers of two */
	size_t least;
	bool backward;
	enum wm_ring_worth worth;
};

/* Makes the rings as large as this user can. */
int wm_ring_set_open(struct wm_ring_set *set, struct wm_ring_request request,
		     struct wm_opener *opener, const struct wm_permissions *permissions,
		     struct wm_error *err);
void wm_ring_set_close(struct wm_ring_set *set);

/* Stops and resumes the writing to all of them. */
void wm_ring_set_pause(const struct wm_ring_set *set, bool paused);

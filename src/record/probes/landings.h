/*
 * A landing is where a call comes back to, in its caller. Spans end there for two reasons.
 *
 * Some functions leave in ways that have no return to probe, such as a jump into another library.
 * And on x86-64 a probed return needs stepping, which most landings can avoid (stepping.h). So a
 * hot probe moves its ends there, and moves them back if a caller turns up that this does not suit.
 * A probe begins there if its file shows all its callers, since then no end can be missed.
 */
#pragma once

#include "record/probes/plan.h"

/* In the order that a probe takes. A move has a pass with both, so that no end is missed. */
enum wm_ending {
	WM_AT_RETURNS,
	WM_ON_WAY_TO_LANDINGS,
	WM_AT_LANDINGS,
	WM_ON_WAY_TO_RETURNS,
	WM_BACK_AT_RETURNS,
};

/* Zero-initialised, with its plan, is empty. */
struct wm_landings {
	struct wm_plan *plan;
	uint64_t now;
	WM_TABLE(struct wm_known_caller {
		struct wm_caller {
			uint64_t address;
			int32_t pid;
			uint32_t probe;
		} key;
	}) callers;
	struct wm_way_of_ending {
		enum wm_ending ending;
		bool must_go_back;
		uint64_t excess; /* the nanoseconds that speak for the next move */
	} probes[WM_PROBE_SLOTS];
};

void wm_landings_free(struct wm_landings *landings);

/* Once the plan has the user's probes. It may add hooks. */
int wm_landings_begin(struct wm_landings *landings);
/* For each hit, with its cost. These two may add hooks to the plan. */
int wm_landings_take(struct wm_landings *landings, const struct wm_bpf_hit *hit, uint64_t cost);
/* After each pass. The hooks that are wanted must be set before the next. */
int wm_landings_advance(struct wm_landings *landings, uint64_t now);
/* For a call's entry: whether no trap was yet where it might end. */
bool wm_landings_may_miss(const struct wm_landings *landings, const struct wm_bpf_hit *hit);
/* For when some hook could not be set. */
void wm_landings_give_up(struct wm_landings *landings);
/* False for the ends that a probe does not use at present. */
bool wm_landings_want(const struct wm_landings *landings, const struct wm_hook *hook);

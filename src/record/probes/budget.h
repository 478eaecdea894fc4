/*
 * Bounds what a probe costs. The trap is the cost, so a probe that has spent its share is taken out
 * for a while. Its entries go first, and its exits only once the open spans have ended, or the
 * long spans, which matter most, would be the ones to be lost.
 */
#pragma once

#include "base/macros.h"

/* Roughly what a hit costs in a virtual machine, where it is dearest. */
#define WM_COST_OF_TRAP 800
#define WM_COST_OF_STEP 9000

enum wm_probe_state { WM_PROBE_ON, WM_PROBE_CLOSING, WM_PROBE_OFF };

/* Zero-initialised, with its first three fields, is on. */
struct wm_budget {
	double share;   /* of one CPU's time */
	uint64_t since; /* when it last came on */
	uint64_t now;
	enum wm_probe_state state;
	uint64_t debt;
	uint64_t closed_at;
	uint64_t begun;
	double rate; /* of spans in each nanosecond, before it was closed */

	uint64_t time_on;
	uint64_t time_off;
	double skipped; /* spans, at that rate */
};

struct wm_probe_load {
	uint64_t cost;    /* since the last call, on the CPU that paid most */
	uint64_t begun;   /* spans, ever */
	uint64_t settled; /* the time up to which hits are known */
	bool awaits_ends;
};

void wm_budget_advance(struct wm_budget *budget, uint64_t now, struct wm_probe_load load);

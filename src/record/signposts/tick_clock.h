/*
 * Converts the CPU's counter to CLOCK_MONOTONIC. The kernel keeps adjusting the rate between the
 * two, so no one factor would do: we read both at each pass, and interpolate.
 */
#pragma once

#include "base/macros.h"

enum { WM_TICK_ANCHORS = 512 };

/* Zero-initialised is empty. */
struct wm_tick_clock {
	struct wm_anchor {
		uint64_t ticks;
		uint64_t time;
	} anchors[WM_TICK_ANCHORS]; /* the latest ones, in a circle */
	uint64_t count;

	/* The segment that served last. */
	struct wm_anchor from;
	uint64_t length;
	double ns_per_tick;
};

/* Whether the counter is the kernel's clock source, and so is the same on every CPU. */
bool wm_ticks_are_reliable(void);
struct wm_anchor wm_anchor_now(void);

void wm_tick_clock_add(struct wm_tick_clock *clock, struct wm_anchor anchor);
uint64_t wm_tick_clock_seek(struct wm_tick_clock *clock, uint64_t ticks);

/* Needs an anchor. Ticks after the latest one get its time. */
WM_INLINE uint64_t wm_tick_clock_time(struct wm_tick_clock *clock, uint64_t ticks)
{
	uint64_t offset = ticks - clock->from.ticks;

	if (wm_unlikely(offset >= clock->length))
		return wm_tick_clock_seek(clock, ticks);
	return clock->from.time + (uint64_t)((double)offset * clock->ns_per_tick);
}

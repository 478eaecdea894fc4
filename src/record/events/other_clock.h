/*
 * A second clock, which takes the first event's place while it serves better. It is one of two.
 *
 * With BPF, it is a clock on each CPU. A task's own clock begins a fresh period, so short tasks are
 * missed, and it is set at every switch, which is slow. But a CPU's clock interrupts strangers too.
 *
 * Without, where the rings are small, it copies less of the stack. A record takes all the room that
 * was asked for, and that cannot be changed once the event is open.
 */
#pragma once

#include "record/convert/counts.h"
#include "record/events/sampler.h"

/* Zero-initialised leaves the first event on. */
struct wm_other_clock {
	const struct wm_record_context *context;
	uint32_t event;
	bool on;
	uint64_t switched_at;
	struct wm_record_counts seen;

	uint64_t gainful_until; /* for a CPU's clock */
	uint64_t calm_since;    /* for short copies: the samples before the last long stack */
	uint64_t patience;      /* in samples */
};

/* Adds the event, if the sampler has made way for one and it can be had. */
void wm_other_clock_open(struct wm_other_clock *clock, struct wm_sampler *sampler);

/* The role of the clock that should be on. */
enum wm_role wm_other_clock_running(const struct wm_other_clock *clock);
/* False for a sample whose time the other of the two stands for. */
bool wm_other_clock_admits(const struct wm_other_clock *clock, enum wm_role role,
			   const struct wm_record *record);
/* counts are of the records up to reached. Returns whether the clocks have changed places. */
bool wm_other_clock_adjust(struct wm_other_clock *clock, const struct wm_record_counts *counts,
			   uint64_t reached);

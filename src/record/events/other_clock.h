/*
 * A second clock, which takes the first event's place while it serves better. It is one of two.
 *
 * With BPF, the first is a clock on each CPU, which misses no short task and adds nothing to a
 * switch. But it interrupts strangers too, so a calm target gets a clock on each of its threads.
 *
 * Without, where the rings are small, the second copies less of the stack. A record takes all the
 * room that was asked for, and that cannot be changed once the event is open.
 */
#pragma once

#include "machine/machine.h"
#include "record/convert/counts.h"
#include "record/drain/record_queue.h"
#include "record/events/sampler.h"

/* Zero-initialised leaves the first event on. */
struct wm_other_clock {
	struct wm_sampler *sampler;
	uint32_t event;
	bool on;
	uint64_t switched_at;
	struct wm_record_counts seen;
	uint64_t seen_at;

	/* For the threads' clocks. */
	uint64_t gainful_until; /* of the CPUs' clocks */
	uint64_t opened_at;     /* 0 while they are closed */

	/* For short copies, in samples. */
	uint64_t calm_since;
	uint64_t patience;
};

/* Adds the event, if the sampler has made way for one and it can be had. */
void wm_other_clock_open(struct wm_other_clock *clock, struct wm_sampler *sampler);

/* The role of the clock that should be on. */
enum wm_role wm_other_clock_running(const struct wm_other_clock *clock);
bool wm_other_clock_leaves_cpus_ticking(const struct wm_other_clock *clock);
/* False for a sample whose time the other of the two stands for. */
bool wm_other_clock_admits(const struct wm_other_clock *clock, enum wm_role role,
			   const struct wm_record *record);
/*
 * counts and machine are of the records that the queue has settled. Returns whether the clocks have
 * changed places.
 */
bool wm_other_clock_adjust(struct wm_other_clock *clock, const struct wm_record_counts *counts,
			   const struct wm_machine *machine, struct wm_record_queue *queue);

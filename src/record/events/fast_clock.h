/*
 * A task's clock starts a fresh period, and the part of a period that is left at its end is never
 * sampled, so tasks that live for about a period are mostly missed. While they are many, a faster
 * clock runs too, whose samples stand for a new task's first milliseconds in place of the first
 * event's.
 */
#pragma once

#include "record/events/sampler.h"

/* Zero-initialised takes no samples. */
struct wm_fast_clock {
	const struct wm_sampler *sampler;
	bool on;
	uint64_t switched_at;
	bool still_ticks; /* in some task, though it is off */

	uint64_t missed; /* CPU time that the first event misses, beyond what is tolerated */
	uint64_t last_exit;
	uint64_t rest_until;

	WM_TABLE(struct wm_young_task {
		int32_t key;         /* tid */
		uint32_t ticks_left; /* of the first event */
		/*
		 * Each CPU has its own clocks. A bit for each, modulo 64, where the fast one has
		 * given a sample since the other did.
		 */
		uint64_t cpus;
	}) young;
};

/* Adds the event as the sampler's last, if it is of use and can be had. */
void wm_fast_clock_open(struct wm_fast_clock *clock, struct wm_sampler *sampler);
void wm_fast_clock_free(struct wm_fast_clock *clock);

/*
 * Sees all records, in time order. Returns 0 for a sample whose time the other clock stands for,
 * else 1 or a failure.
 */
int wm_fast_clock_admit(struct wm_fast_clock *clock, enum wm_role role,
			const struct wm_record *record);
/* Switches the event on or off, as the records so far demand. */
void wm_fast_clock_adjust(struct wm_fast_clock *clock, uint64_t now);

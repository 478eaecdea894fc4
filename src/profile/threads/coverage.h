/*
 * Finds the CPU time that no sample covers: what a thread ran by its switch records, less what its
 * samples of a clock stand for. That time comes out as gaps, one for each tick that is missing and
 * at that tick's time, so that filters and timelines can treat a gap as a sample.
 *
 * The kernel hands a period that has begun from one thread to another, so one thread's surplus can
 * be another's shortfall. Gaps therefore never exceed the shortfall of all threads together.
 */
#pragma once

#include "base/table.h"
#include "machine/machine.h"
#include "perfdata/payload/unsampled.h"
#include "perfdata/payload/waits.h"

struct wm_gap {
	struct wm_thread thread; /* a copy, without its process */
	int32_t cpu;
	enum wm_unsampled_kind kind;
	uint64_t time; /* when it ended */
	uint64_t duration;
};

struct wm_thread_coverage {
	int32_t key; /* tid */
	int32_t cpu;
	struct wm_thread thread;
	int64_t shortfall;
	uint64_t ran;         /* in all */
	uint64_t since;       /* the time up to which its running is counted */
	uint64_t epoch;       /* of since and cpu_clock; they mean nothing in another */
	bool running;         /* by its switch records */
	uint64_t cpu_clock;   /* as last noted, while switches are not recorded; else 0 */
	uint64_t since_clock; /* what its samples after that note stand for */
};

/* Zero-initialised finds nothing. */
struct wm_coverage {
	uint64_t period; /* of the clock */
	bool kernel_excluded;
	bool has_all_tasks; /* that the kernel's total of CPU time counts */
	bool ticks_on_cpus; /* just now, so it misses nothing */
	bool has_switches;  /* just now, and they are of use */

	WM_TABLE(struct wm_thread_coverage) threads;
	uint32_t likely[64]; /* in that, by the low bits of a tid */
	int64_t shortfall;   /* of all threads, dead ones too */
	uint64_t epoch;      /* moves when records are lost, and when switches go off or on */
	uint64_t last_time;
	uint64_t accounted; /* by samples and gaps */
	bool has_losses;
	uint64_t lossy_until; /* a tick that is missing before then need not have been the kernel's
			       */
	WM_VEC(struct wm_gap) exits; /* each with a bound on the time that its end took */

	WM_VEC(struct wm_gap) gaps;
	size_t gaps_taken;
};

/* Begins to look for gaps in the samples of an event, if it is a clock that can have any. */
void wm_coverage_begin(struct wm_coverage *coverage, const struct wm_attr *attr);
void wm_coverage_free(struct wm_coverage *coverage);

/* These three take what happened, in time order, once the machine has. */
int wm_coverage_sample(struct wm_coverage *coverage, const struct wm_thread *thread, int32_t cpu,
		       uint64_t time, uint64_t period);
int wm_coverage_record(struct wm_coverage *coverage, struct wm_machine *machine,
		       const struct wm_record *record);
int wm_coverage_note(struct wm_coverage *coverage, struct wm_machine *machine,
		     const struct wm_sample *sample, struct wm_wait_note note);

/* Counts the running threads' time so far, for a view of a recording that goes on. */
int wm_coverage_catch_up(struct wm_coverage *coverage, uint64_t time);
/* Gives out all that is left. used is the target's CPU time by the kernel's own count, or 0. */
int wm_coverage_finish(struct wm_coverage *coverage, uint64_t used);

static inline bool wm_coverage_has_gap(const struct wm_coverage *coverage)
{
	return coverage->gaps.count;
}

/* Takes the next gap. A thread's gaps come in time order. */
struct wm_gap wm_coverage_take_gap(struct wm_coverage *coverage);
/* The sample that stands for a gap. */
struct wm_record wm_gap_sample(const struct wm_gap *gap);

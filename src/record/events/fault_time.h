/*
 * An ordinary user's clock takes no samples in the kernel, but the events at a page fault's entry
 * and at its end do. Where the two sample the same fault, they time it. Each sample of an end then
 * becomes a sample of the instruction that faulted, weighed by what faults take at that
 * instruction.
 */
#pragma once

#include "record/events/sampler.h"

enum { WM_FAULT_TIMINGS = 7 };

/* Zero-initialised takes no samples. */
struct wm_fault_time {
	bool opened;
	WM_TABLE(struct wm_faulting_task {
		int32_t key;      /* tid */
		uint64_t address; /* of its latest sampled entry */
		uint64_t ip;
		uint64_t entered;       /* 0 once a switch or an end has followed */
		uint64_t covered_until; /* as if all its samples were laid end to end */
	}) tasks;
	WM_TABLE(struct wm_fault_site {
		struct wm_fault_site_key {
			uint64_t pid;
			uint64_t ip;
		} key;
		uint32_t count;
		uint32_t durations[WM_FAULT_TIMINGS]; /* the latest, in a circle */
	}) sites;
};

/* Adds the events to the sampler, if they are of use and can be had. */
void wm_fault_time_open(struct wm_fault_time *faults, struct wm_sampler *sampler);
void wm_fault_time_free(struct wm_fault_time *faults);

/*
 * Sees all records, in time order. Gives the end of a fault its period if that is known, and
 * returns 0 for the other samples of the two events; else 1, or a failure.
 */
int wm_fault_time_admit(struct wm_fault_time *faults, enum wm_role role, struct wm_record *record);

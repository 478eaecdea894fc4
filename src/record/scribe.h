/*
 * Turns the kernel's records, in time order, into a recording: stack copies become call chains,
 * mapped files are written down, and every address is noted so that it can be named at the end.
 */
#pragma once

#include "profile/profile.h"
#include "record/options.h"
#include "record/stack_pages.h"
#include "record/witness.h"

struct wm_record_counts {
	uint64_t samples;
	uint64_t lost;
	uint64_t throttled;   /* times that the kernel paused sampling */
	uint64_t user_stacks; /* that were unwound */
	uint64_t whole_stacks;
	uint64_t deep_stacks; /* cut where the copy ended */
	uint64_t covered;     /* nanoseconds of CPU time that the first event's samples stand for */
	uint64_t tasks;       /* processes and threads that began */
};

struct wm_scribe {
	const struct wm_header *kernel; /* the events, as their records arrive */
	struct wm_header header;        /* and as they are written */
	struct wm_tracker tracker;
	struct wm_writer writer;
	struct wm_witness witness;
	struct wm_stack_pages stack_pages;
	struct wm_record_counts counts;
	uint64_t latest;
	uint64_t flushed_at;
};

/* Borrows fd and kernel. scribe must not move afterwards. Free it even on failure. */
int wm_scribe_begin(struct wm_scribe *scribe, int fd, const struct wm_header *kernel,
		    const struct wm_record_options *options);
/* Accepts a scribe that is zeroed. */
void wm_scribe_free(struct wm_scribe *scribe);

/* A round is the records between these two, none of them newer than the beginning. */
int wm_scribe_begin_round(struct wm_scribe *scribe);
int wm_scribe_end_round(struct wm_scribe *scribe);

int wm_scribe_take(struct wm_scribe *scribe, uint32_t event, struct wm_record *record);
/* Writes down losses that the kernel has not. */
int wm_scribe_take_lost(struct wm_scribe *scribe, uint64_t count);

int wm_scribe_finish(struct wm_scribe *scribe, struct wm_cpu_time cpu_time);

/*
 * Turns the kernel's records, in time order, into those of a recording: stack copies become call
 * chains, waits become notes, mapped files are written down, and every address is noted so that it
 * can be named at the end.
 */
#pragma once

#include "record/activity/activity.h"
#include "record/convert/mapped_files.h"
#include "record/convert/stack_pages.h"
#include "record/convert/unwind_pool.h"
#include "record/synthesize.h"
#include "record/waits/open_waits.h"
#include "record/waits/waits.h"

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
	const struct wm_sampler *sampler; /* the events, as their records arrive */
	struct wm_header header;          /* and as they are written: the user's, and the carrier */
	uint32_t carrier;                 /* in both; WM_NONE if there is none */
	struct wm_waits *waits;
	struct wm_activity *activity;

	struct wm_tracker tracker;
	struct wm_crew *crew; /* or NULL */
	struct wm_witness witness;
	struct wm_stack_pages stack_pages;
	struct wm_ongoing ongoing; /* followed only if there are to be several files */
	struct wm_record_counts counts;
	uint64_t latest;

	struct wm_out records; /* for the caller to take and empty */
	struct wm_out sites;   /* records that stay true, for prologues */
	struct wm_out payload;
};

/* Borrows its arguments. scribe must not move afterwards. Free it even on failure. */
int wm_scribe_begin(struct wm_scribe *scribe, const struct wm_sampler *sampler,
		    struct wm_waits *waits, struct wm_activity *activity);
/* Accepts a scribe that is zeroed. */
void wm_scribe_free(struct wm_scribe *scribe);

/*
 * Reads what runtimes have said of their code. Call it before records that are no newer than now.
 */
int wm_scribe_refresh(struct wm_scribe *scribe);

int wm_scribe_take(struct wm_scribe *scribe, struct wm_arrival *arrival);
struct wm_record_taker wm_scribe_taker(struct wm_scribe *scribe);
/* Writes down losses that the kernel has not. */
int wm_scribe_take_lost(struct wm_scribe *scribe, uint64_t count);

/* Ends the records so far at this time, which no later record precedes. */
int wm_scribe_end_stretch(struct wm_scribe *scribe, uint64_t time);
/* Appends what must come before the next records for them to stand alone. */
int wm_scribe_begin_stretch(struct wm_scribe *scribe, struct wm_out *prologue);

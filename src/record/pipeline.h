/*
 * Moves records from the record queue through the converter to the output, a round at a time, and
 * decides when a file is due. All of it runs on the recorder's own thread.
 */
#pragma once

#include "record/bpf/own_work.h"
#include "record/bpf/stack_copies.h"
#include "record/drain/dedup.h"
#include "record/drain/record_queue.h"
#include "record/events/fast_clock.h"
#include "record/events/fault_time.h"
#include "record/events/other_clock.h"
#include "record/output/output.h"
#include "record/signposts/triggers.h"

struct wm_pipeline {
	const struct wm_record_context *context;
	struct wm_waits *waits;
	struct wm_record_queue record_queue;
	struct wm_converter converter;
	struct wm_output output;

	struct wm_fault_time fault_time; /* the caller opens these three */
	struct wm_other_clock other_clock;
	struct wm_fast_clock fast_clock;
	struct wm_stack_copies stack_copies;
	struct wm_own_work own_work;
	struct wm_dedup dedup;
	WM_VEC(struct wm_pending_record) pending_records; /* that wait for the unwind pool */
	uint64_t lost_reported;                           /* by the kernel's own LOST records */

	struct wm_triggers triggers;
	struct wm_request {
		const char *reason; /* NULL if nothing has been asked for */
		uint64_t time;
		uint64_t due;
	} request;
	uint64_t cpu_clocks_due;
	uint64_t last_served;
	uint64_t dumped; /* up to when the rings that the kernel overwrites have been read */
};

#define WM_NO_PIPELINE                                      \
	((struct wm_pipeline){ .record_queue.ready_fd = -1, \
			       .output = { .file = WM_NO_OUTPUT_FILE, .numbered_fd = -1 } })

/* Opens the converter and the output; the caller starts the record queue. Close it even on failure.
 */
int wm_pipeline_open(struct wm_pipeline *pipeline, const struct wm_record_context *context,
		     struct wm_waits *waits, struct wm_activity *activity, struct wm_owner owner,
		     struct wm_error *err);
void wm_pipeline_close(struct wm_pipeline *pipeline);

/* Writes down how much of the waits is recorded from this time on. */
int wm_pipeline_note_detail(struct wm_pipeline *pipeline, uint64_t time);
/* Notes that there are no switches yet, or a thread born meanwhile would seem to stay runnable. */
int wm_pipeline_note_delay(struct wm_pipeline *pipeline, uint64_t time);
/* Asks for a snapshot, the next file, or the contents of overwritten rings. reason must last. */
void wm_pipeline_request(struct wm_pipeline *pipeline, const char *reason);

/* Returns 1 if the next round should come soon, even without new records. */
int wm_pipeline_round(struct wm_pipeline *pipeline, struct wm_error *err);
/* After a round, once sampling has begun: switches the clocks as the records so far demand. */
int wm_pipeline_adjust_clocks(struct wm_pipeline *pipeline);
/* The last round, once the events are off and the record queue has stopped. */
int wm_pipeline_flush(struct wm_pipeline *pipeline, struct wm_error *err);

/*
 * Turns the kernel's records, in time order, into those of a recording: stack copies become call
 * chains, waits become notes, mapped files are written down, and every address is noted so that it
 * can be named at the end.
 */
#pragma once

#include "record/activity/activity.h"
#include "record/convert/counts.h"
#include "record/convert/futex_names.h"
#include "record/convert/mapped_files.h"
#include "record/convert/stack_pages.h"
#include "record/convert/switch_merge.h"
#include "record/convert/unwind_pool.h"
#include "record/languages/vms.h"
#include "record/signposts/heap_queue.h"
#include "record/synthesize.h"
#include "record/waits/busy_watch.h"
#include "record/waits/open_waits.h"
#include "record/waits/waits.h"

struct wm_converter {
	const struct wm_record_context *context; /* the events, as their records arrive */
	struct wm_header header; /* and as they are written: the user's, and the payload event */
	uint32_t payload_event;  /* in both; WM_NONE if there is none */
	struct wm_waits *waits;
	struct wm_activity *activity;

	struct wm_tracker tracker;
	struct wm_unwind_pool *unwind_pool; /* or NULL */
	struct wm_mapped_files mapped_files;
	struct wm_vms vms; /* the caller begins them */
	struct wm_stack_pages stack_pages;
	struct wm_open_waits open_waits; /* followed only if there are to be several files */
	struct wm_busy_watch busy_watch;
	struct wm_switch_merge switches; /* that are later than the last record */
	struct wm_switch_writer batch;
	struct wm_heap_queue heap;
	struct wm_futex_names futex_names;
	struct wm_record_counts counts;
	uint64_t latest;
	uint64_t latest_mapping;

	struct wm_out records; /* for the caller to take and empty */
	struct wm_out sites;   /* records that stay true, for prologues */
	struct wm_out payload;
};

/* Borrows its arguments. converter must not move afterwards. Free it even on failure. */
int wm_converter_begin(struct wm_converter *converter, const struct wm_record_context *context,
		       struct wm_waits *waits, struct wm_activity *activity);
/* Accepts a converter that is zeroed. */
void wm_converter_free(struct wm_converter *converter);

/*
 * Reads what runtimes have said of their code. Call it before records that are no newer than now.
 */
int wm_converter_refresh(struct wm_converter *converter);

int wm_converter_take(struct wm_converter *converter, struct wm_pending_record *pending);
/* No more records up to this time are to come, so the batches until then can be written. */
int wm_converter_reach(struct wm_converter *converter, uint64_t time);
struct wm_record_sink wm_converter_sink(struct wm_converter *converter);
/* Writes down losses that the kernel has not. */
int wm_converter_take_lost(struct wm_converter *converter, uint64_t count);

/* Ends the records so far at this time, which no later record precedes. */
int wm_converter_end_segment(struct wm_converter *converter, uint64_t time);
/* Appends what must come before the next records for them to stand alone. */
int wm_converter_begin_segment(struct wm_converter *converter, struct wm_out *prologue);

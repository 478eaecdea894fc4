/*
 * A hardware trace, such as Intel PT's: an AUX area for each CPU, whose bytes become AUXTRACE
 * records as they come, or in snapshots. If other events take samples of the areas, that is all
 * they are for.
 */
#pragma once

#include "record/drain/drain.h"
#include "record/events/sampler.h"
#include "ring/aux_area.h"

/* Zero-initialised is closed, and does nothing. */
struct wm_trace {
	const struct wm_sampler *sampler;
	uint32_t event;
	enum { WM_TRACE_WHOLE, WM_TRACE_SNAPSHOTS, WM_TRACE_SAMPLED } mode;
	WM_VEC(struct wm_traced_cpu {
		struct wm_aux_area area;
		uint32_t cpu;
	}) cpus;
	bool snapshot_wanted; /* shared with the draining thread */

	/* These two are that thread's until it has stopped. */
	uint64_t bytes;
	uint64_t gaps;
};

/* Does nothing unless one of the events is a tracer. Close it even on failure. */
int wm_trace_open(struct wm_trace *trace, const struct wm_sampler *sampler, struct wm_error *err);
void wm_trace_close(struct wm_trace *trace);

/* Appends the records that must come before the trace's. */
void wm_trace_describe(const struct wm_trace *trace, struct wm_out *records);
/* Does nothing if it is not open. */
int wm_trace_add_source(struct wm_trace *trace, struct wm_record_context *context);
void wm_trace_ask_for_snapshot(struct wm_trace *trace);
void wm_trace_warn(const struct wm_trace *trace, struct wm_warnings *warnings);

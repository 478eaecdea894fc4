/*
 * Traces a span, on the thread that ends it.
 *
 * A thread on which spans cross is an event loop. If it goes idle within a span, the span was
 * waiting for something outside, and whatever the loop did until then delayed nothing: that time is
 * pending. The work after the last idle wait did delay the span, whoever it was for.
 */
#pragma once

#include "profile/origins/trace.h"

struct wm_span_tracer {
	struct wm_tracer tracer; /* whose callbacks the caller sets */
	WM_VEC(struct wm_loop {
		bool is_loop;
		WM_VEC(struct wm_idle_wait {
			uint64_t begin;
			uint64_t end;
			const struct wm_stretch *shape;
		}) idle_waits;
	}) loops; /* by thread */
};

/* Free it even on failure. */
int wm_span_tracer_init(struct wm_span_tracer *spans, const struct wm_timeline *timeline);
void wm_span_tracer_free(struct wm_span_tracer *spans);

/* The span must be whole. */
int wm_trace_span(struct wm_span_tracer *spans, const struct wm_paired_span *span);

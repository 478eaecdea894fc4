/* What a timeline shows on each thread besides its samples: spans, marks, counters and waits. */
#pragma once

#include "formats/thread_samples.h"

enum wm_timeline_event_kind {
	WM_TIMELINE_EVENT_SPAN,
	WM_TIMELINE_EVENT_WAIT,
	WM_TIMELINE_EVENT_MARK,
	WM_TIMELINE_EVENT_COUNTER
};

struct wm_timeline_event {
	enum wm_timeline_event_kind kind;
	uint32_t node; /* of its stack, in the thread samples's tree */
	const char *name;
	uint64_t begin;
	uint64_t end; /* a span that lacks an end reaches to that end of the recording */
	union {
		const struct wm_paired_span *span;
		const struct wm_stretch *wait;
		const struct wm_instant *instant;
	};
};

typedef WM_VEC(struct wm_timeline_event) wm_timeline_event_vec;

/* Zero-initialised is empty. */
struct wm_timeline_events {
	/* For each thread: the earliest first, and of those that begin together the longest. */
	WM_VEC(wm_timeline_event_vec) by_thread_log;
};

/* A span is on the thread that began it. Borrows from the thread samples; free it even on failure.
 */
int wm_timeline_events_gather(const struct wm_thread_samples *thread_samples,
			      struct wm_timeline_events *events);
void wm_timeline_events_free(struct wm_timeline_events *events);

/* Writes what there is to say about it, as members of an open object. */
void wm_timeline_event_write_fields(const struct wm_thread_samples *thread_samples,
				    const struct wm_timeline_event *timeline_event,
				    struct wm_json *json);

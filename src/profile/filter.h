/* Which part of a recording to look at. Zero-initialised lets all through. */
#pragma once

#include "base/error.h"
#include "base/vec.h"
#include "perfdata/layout/header.h"

/* One end of a range of time. */
struct wm_time_bound {
	enum { WM_BOUND_OPEN, WM_BOUND_ABSOLUTE, WM_BOUND_FROM_START, WM_BOUND_SHARE } kind;
	uint64_t value; /* nanoseconds; for a share, billionths of a per cent */
};

struct wm_time_range {
	struct wm_time_bound start;
	struct wm_time_bound end;
	/* The end of "1s-2" in the unit of its start, for when it is too early for a timestamp. */
	struct wm_time_bound end_if_early;
};

typedef WM_VEC(const char *) wm_word_vec;

/* An empty list lets all through. */
struct wm_filter {
	wm_u64_vec pids;
	wm_u64_vec tids;
	wm_u64_vec trace_cpus; /* only for hardware traces */
	wm_word_vec comms;
	wm_word_vec dsos;   /* of the sample's own ip; a path or a base name */
	wm_word_vec events; /* with or without their modifiers */
	struct wm_time_range time;
	const char *span;     /* only while a thread is inside a span of this name */
	uint64_t slower_than; /* and one that lasts longer than this */
};

/* "START,END", each empty, seconds as script prints them, or a duration; or "10%-20%". */
bool wm_time_range_parse(const char *text, struct wm_time_range *range);
/* Gives the range's ends as sample times. first is when the recording began. */
int wm_time_range_resolve(const struct wm_time_range *range, const struct wm_header *header,
			  uint64_t first, uint64_t *start, uint64_t *end, struct wm_error *err);

bool wm_filter_takes_thread(const struct wm_filter *filter, int32_t pid, int32_t tid,
			    const char *comm);
bool wm_filter_takes_trace(const struct wm_filter *filter, int32_t cpu, int32_t tid);
bool wm_filter_takes_span(const struct wm_filter *filter, const char *name, uint64_t duration);
bool wm_filter_takes_dso(const struct wm_filter *filter, const char *name);
bool wm_filter_takes_event(const struct wm_filter *filter, const char *name);
/* Fails if the filter names an event that the recording lacks. */
int wm_filter_check_events(const struct wm_filter *filter, const struct wm_header *header,
			   struct wm_error *err);

static inline bool wm_filter_has_spans(const struct wm_filter *filter)
{
	return filter->span || filter->slower_than;
}

/*
 * Which thread's time was which span's. A span is followed on the thread that ended it. If that
 * thread slept until the one that began the span woke it, the first is followed up to then.
 *
 * Time is shared where a span overlaps another of its name on the thread, or one of another name
 * that neither contains it nor lies inside it. No recording can tell whose work that was.
 */
#pragma once

#include "analysis/explain/explanation.h"

/* A span's role is its wm_side, or one of these. */
enum { WM_ON_NEITHER_SIDE = WM_SIDES, WM_OF_ANOTHER_NAME, WM_SPAN_ROLES };

/* A time in which the same spans were open on a thread, at least one of them on a side. */
struct wm_segment {
	uint64_t begin;
	uint64_t end;
	uint32_t thread;
	uint32_t owner; /* a span, or WM_NONE if the time is shared */
	uint32_t open[WM_SIDES];
};

typedef WM_VEC(struct wm_segment) wm_segment_vec;

/* roles has one for each of the profile's spans. A span's own segments come out together. */
int wm_segments_find(const struct wm_timeline *timeline, const uint8_t *roles,
		     wm_segment_vec *segments);

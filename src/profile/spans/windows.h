/*
 * The --span filter: for each thread, the times when it was inside a chosen span. Whether a span is
 * slow shows only at its end, so they come from a pass of their own over the recording, which keeps
 * just the open spans and the result.
 */
#pragma once

#include "perfdata/read/reader.h"
#include "profile/filter.h"

struct wm_window {
	uint64_t begin;
	uint64_t end;
};

/* Sorted and disjoint, once merged. */
typedef WM_VEC(struct wm_window) wm_window_vec;

/* Zero-initialised is empty. */
struct wm_span_windows {
	WM_TABLE(struct wm_thread_windows {
		int32_t key; /* tid */
		wm_window_vec windows;
	}) threads;
};

/*
 * Reads the whole recording, but leaves reader where it was. A span that ends on another thread
 * counts for both. Fails if the recording has no span of the filter's name.
 */
int wm_span_windows_find(struct wm_span_windows *found, const struct wm_reader *reader,
			 const struct wm_filter *filter, struct wm_warnings *warnings,
			 struct wm_error *err);
void wm_span_windows_free(struct wm_span_windows *found);

/* The thread's first window that ends at or after time, or NULL. */
const struct wm_window *wm_span_windows_next(const struct wm_span_windows *found, int32_t tid,
					     uint64_t time);

static inline bool wm_span_windows_hold(const struct wm_span_windows *found, int32_t tid,
					uint64_t time)
{
	const struct wm_window *window = wm_span_windows_next(found, tid, time);

	return window && window->begin <= time;
}

/* Fails with a message that offers the closest of names, or lists them. typed may be NULL. */
int wm_fail_for_span_name(const char *typed, const wm_word_vec *names, struct wm_error *err);

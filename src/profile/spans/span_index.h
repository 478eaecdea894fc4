/*
 * Which spans a thread was inside at a time: for the --span filter, pprof's labels and a fleet's
 * rows. A span holds both its ends, and one that ends on another thread counts for both threads.
 */
#pragma once

#include "profile/spans/signposts.h"

struct wm_window {
	const char *name; /* the span's; NULL once windows have been merged */
	uint64_t begin;
	uint64_t end;
};

typedef WM_VEC(struct wm_window) wm_window_vec;

/* Zero-initialised is empty. */
struct wm_span_index {
	WM_TABLE(struct wm_thread_spans {
		int32_t key;       /* tid */
		wm_window_vec all; /* by their beginnings */
		size_t begun;      /* as of the last question, as are the next two */
		uint64_t asked;
		wm_window_vec open;
	}) threads;
	wm_window_vec longest;
	const struct wm_thread_spans *answered; /* whose those are, */
	uint64_t answered_until;                /* and the last time that they hold for */
	uint64_t answers;                       /* moves whenever longest may have changed */
	/* Which names a pass over a thread's open spans has met, so that none is searched for. */
	WM_TABLE(struct wm_met_name {
		const char *key;
		uint64_t pass;
		size_t place; /* in longest */
	}) names;
	uint64_t pass;
};

void wm_span_index_free(struct wm_span_index *index);

/* Adds a span that has both ends. signposts lends its name. */
bool wm_span_index_add(struct wm_span_index *index, const struct wm_signposts *signposts,
		       const struct wm_paired_span *span);
/* Adds all such spans of signposts that are kept and finished. */
int wm_span_index_add_all(struct wm_span_index *index, const struct wm_signposts *signposts);

/*
 * The longest span of each name that holds the time, the outermost first. It is quick if a thread's
 * times do not go back. The result lasts until the next call; NULL when memory runs out.
 */
const wm_window_vec *wm_span_index_at(struct wm_span_index *index, int32_t tid, uint64_t time);

/* Makes each thread's windows sorted and disjoint, for the two functions below. */
void wm_span_index_merge(struct wm_span_index *index);
/* The thread's first window that ends at or after time, or NULL. */
const struct wm_window *wm_span_index_next(const struct wm_span_index *index, int32_t tid,
					   uint64_t time);

static inline bool wm_span_index_holds(const struct wm_span_index *index, int32_t tid,
				       uint64_t time)
{
	const struct wm_window *window = wm_span_index_next(index, tid, time);

	return window && window->begin <= time;
}

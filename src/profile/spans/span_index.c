#include "profile/spans/span_index.h"

static bool add_window(struct wm_span_index *index, int32_t tid, struct wm_window window)
{
	struct wm_thread_spans *thread = wm_table_put(&index->threads, &tid);

	return thread && wm_vec_push(&thread->all, window);
}

bool wm_span_index_add(struct wm_span_index *index, const struct wm_signposts *signposts,
		       const struct wm_paired_span *span)
{
	struct wm_window window = { wm_signposts_site(signposts, span->site)->name, span->begin,
				    span->end };
	int32_t first = wm_signposts_emitter(signposts, span->began_on)->tid;
	int32_t last = wm_signposts_emitter(signposts, span->ended_on)->tid;

	return add_window(index, first, window) &&
	       (last == first || add_window(index, last, window));
}

int wm_span_index_add_all(struct wm_span_index *index, const struct wm_signposts *signposts)
{
	wm_vec_each(span, &signposts->spans)
		if (wm_span_is_whole(span) && !wm_span_index_add(index, signposts, span))
			return -ENOMEM;
	return 0;
}

void wm_span_index_free(struct wm_span_index *index)
{
	wm_vec_each(thread, &index->threads) {
		wm_vec_free(&thread->all);
		wm_vec_free(&thread->open);
	}
	wm_table_free(&index->threads);
	wm_vec_free(&index->longest);
}

static uint64_t length(const struct wm_window *span)
{
	return span->end - span->begin;
}

/* Whether b, which has begun, can never again be the longest of its name while there is a. */
static bool eclipses(const struct wm_window *a, const struct wm_window *b)
{
	return a->name == b->name && a->end >= b->end && length(a) >= length(b);
}

/* Leaving out eclipsed spans keeps the list short, even with thousands of requests in flight. */
static bool open_span(wm_window_vec *open, const struct wm_window *span)
{
	for (size_t i = open->count; i-- > 0;) {
		if (eclipses(&open->items[i], span))
			return true;
		if (eclipses(span, &open->items[i]))
			wm_vec_erase(open, i, 1);
	}
	return wm_vec_push(open, *span);
}

static bool advance(struct wm_thread_spans *thread, uint64_t time)
{
	if (time < thread->asked)
		thread->begun = thread->open.count = 0;
	thread->asked = time;
	for (size_t i = thread->open.count; i-- > 0;)
		if (thread->open.items[i].end < time)
			wm_vec_erase(&thread->open, i, 1);
	while (thread->begun < thread->all.count &&
	       thread->all.items[thread->begun].begin <= time) {
		const struct wm_window *span = &thread->all.items[thread->begun++];

		if (span->end >= time && !open_span(&thread->open, span))
			return false;
	}
	return true;
}

static bool keep_longest(wm_window_vec *longest, const struct wm_window *span)
{
	wm_vec_each(rival, longest) {
		if (rival->name != span->name)
			continue;
		if (length(span) > length(rival))
			*rival = *span;
		return true;
	}
	return wm_vec_push(longest, *span);
}

const wm_window_vec *wm_span_index_at(struct wm_span_index *index, int32_t tid, uint64_t time)
{
	struct wm_thread_spans *thread = wm_table_get(&index->threads, &tid);

	index->longest.count = 0;
	if (!thread)
		return &index->longest;
	if (!advance(thread, time))
		return NULL;
	wm_vec_each(span, &thread->open)
		if (!keep_longest(&index->longest, span))
			return NULL;
	return &index->longest;
}

static int earlier_first(const void *left, const void *right)
{
	const struct wm_window *a = left, *b = right;

	return WM_COMPARE(a->begin, b->begin);
}

static void merge_windows(wm_window_vec *windows)
{
	size_t kept = 0;

	wm_vec_sort(windows, earlier_first);
	wm_vec_each(window, windows) {
		struct wm_window *last = kept ? &windows->items[kept - 1] : NULL;

		if (last && window->begin <= last->end)
			last->end = WM_MAX(last->end, window->end);
		else
			windows->items[kept++] =
				(struct wm_window){ NULL, window->begin, window->end };
	}
	windows->count = kept;
}

void wm_span_index_merge(struct wm_span_index *index)
{
	wm_vec_each(thread, &index->threads)
		merge_windows(&thread->all);
}

const struct wm_window *wm_span_index_next(const struct wm_span_index *index, int32_t tid,
					   uint64_t time)
{
	const struct wm_thread_spans *thread = wm_table_get(&index->threads, &tid);

	if (!thread)
		return NULL;

	size_t past = time ? wm_vec_count_up_to(&thread->all, end, time - 1) : 0;

	return past < thread->all.count ? &thread->all.items[past] : NULL;
}

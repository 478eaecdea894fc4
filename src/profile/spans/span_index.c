#include "profile/spans/span_index.h"

static bool add_window(struct wm_span_index *index, int32_t tid, struct wm_window window)
{
	struct wm_thread_spans *thread = wm_table_put(&index->threads, &tid);

	index->answered = NULL;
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
	wm_table_free(&index->names);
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

/* Notes a name, and says whether this pass had met it before. NULL when memory runs out. */
static struct wm_met_name *meet(struct wm_span_index *index, const char *name, bool *again)
{
	struct wm_met_name *met = wm_table_put(&index->names, &name);

	if (met) {
		*again = met->pass == index->pass;
		met->pass = index->pass;
	}
	return met;
}

static bool has_due_span(const struct wm_thread_spans *thread, uint64_t time)
{
	return thread->begun < thread->all.count && thread->all.items[thread->begun].begin <= time;
}

static bool open_due_spans(struct wm_span_index *index, struct wm_thread_spans *thread,
			   uint64_t time)
{
	bool has_rival;

	index->pass++;
	wm_vec_each(span, &thread->open)
		if (!meet(index, span->name, &has_rival))
			return false;
	while (has_due_span(thread, time)) {
		const struct wm_window *span = &thread->all.items[thread->begun++];

		if (span->end < time)
			continue;
		if (!meet(index, span->name, &has_rival) ||
		    !(has_rival ? open_span(&thread->open, span)
				: wm_vec_push(&thread->open, *span)))
			return false;
	}
	return true;
}

static bool advance(struct wm_span_index *index, struct wm_thread_spans *thread, uint64_t time)
{
	if (time < thread->asked)
		thread->begun = thread->open.count = 0;
	thread->asked = time;
	wm_vec_keep(span, &thread->open, span->end >= time);
	return !has_due_span(thread, time) || open_due_spans(index, thread, time);
}

static bool keep_longest(struct wm_span_index *index, const struct wm_window *span)
{
	bool has_rival;
	struct wm_met_name *met = meet(index, span->name, &has_rival);

	if (!met)
		return false;
	if (!has_rival) {
		met->place = index->longest.count;
		return wm_vec_push(&index->longest, *span);
	}
	if (length(span) > length(&index->longest.items[met->place]))
		index->longest.items[met->place] = *span;
	return true;
}

const wm_window_vec *wm_span_index_at(struct wm_span_index *index, int32_t tid, uint64_t time)
{
	struct wm_thread_spans *thread = wm_table_get(&index->threads, &tid);

	if (thread && thread == index->answered && time >= thread->asked &&
	    time <= index->answered_until)
		return &index->longest;
	index->answers++;
	index->answered = NULL;
	index->longest.count = 0;
	if (!thread)
		return &index->longest;
	if (!advance(index, thread, time))
		return NULL;
	index->pass++;
	index->answered_until = thread->begun < thread->all.count
					? thread->all.items[thread->begun].begin - 1
					: UINT64_MAX;
	wm_vec_each(span, &thread->open) {
		index->answered_until = WM_MIN(index->answered_until, span->end);
		if (!keep_longest(index, span))
			return NULL;
	}
	index->answered = thread;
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

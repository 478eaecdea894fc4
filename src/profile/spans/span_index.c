#include "profile/spans/span_index.h"

static bool add(struct wm_enclosing *enclosing, int32_t tid, struct wm_enclosing_span span)
{
	struct wm_thread_spans *thread = wm_table_put(&enclosing->threads, &tid);

	return thread && wm_vec_push(&thread->all, span);
}

int wm_enclosing_init(struct wm_enclosing *enclosing, const struct wm_signposts *signposts)
{
	*enclosing = (struct wm_enclosing){};
	wm_vec_each(paired, &signposts->spans) {
		if (!wm_span_is_whole(paired))
			continue;

		struct wm_enclosing_span span = { wm_signposts_site(signposts, paired->site)->name,
						  paired->begin, paired->end };
		int32_t first = wm_signposts_poster(signposts, paired->began_on)->tid;
		int32_t last = wm_signposts_poster(signposts, paired->ended_on)->tid;

		if (!add(enclosing, first, span) || (last != first && !add(enclosing, last, span)))
			return -ENOMEM;
	}
	return 0;
}

void wm_enclosing_free(struct wm_enclosing *enclosing)
{
	wm_vec_each(thread, &enclosing->threads) {
		wm_vec_free(&thread->all);
		wm_vec_free(&thread->open);
	}
	wm_table_free(&enclosing->threads);
	wm_vec_free(&enclosing->longest);
}

static uint64_t length(const struct wm_enclosing_span *span)
{
	return span->end - span->begin;
}

/* Whether b, which has begun, can never again be the longest of its name while there is a. */
static bool eclipses(const struct wm_enclosing_span *a, const struct wm_enclosing_span *b)
{
	return a->name == b->name && a->end >= b->end && length(a) >= length(b);
}

/* Leaving out eclipsed spans keeps the list short, even with thousands of requests in flight. */
static bool open_span(wm_enclosing_vec *open, const struct wm_enclosing_span *span)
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
	for (size_t i = thread->open.count; i-- > 0;)
		if (thread->open.items[i].end < time)
			wm_vec_erase(&thread->open, i, 1);
	while (thread->begun < thread->all.count &&
	       thread->all.items[thread->begun].begin <= time) {
		const struct wm_enclosing_span *span = &thread->all.items[thread->begun++];

		if (span->end >= time && !open_span(&thread->open, span))
			return false;
	}
	return true;
}

static bool keep_longest(wm_enclosing_vec *longest, const struct wm_enclosing_span *span)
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

const wm_enclosing_vec *wm_enclosing_at(struct wm_enclosing *enclosing, int32_t tid, uint64_t time)
{
	struct wm_thread_spans *thread = wm_table_get(&enclosing->threads, &tid);

	enclosing->longest.count = 0;
	if (!thread)
		return &enclosing->longest;
	if (!advance(thread, time))
		return NULL;
	wm_vec_each(span, &thread->open)
		if (!keep_longest(&enclosing->longest, span))
			return NULL;
	return &enclosing->longest;
}

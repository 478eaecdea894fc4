#include "formats/span_sets.h"

void wm_span_sets_free(struct wm_span_sets *sets)
{
	wm_vec_each(sweep, &sets->by_strand)
		wm_vec_free(&sweep->spans);
	wm_vec_free(&sets->by_strand);
	wm_vec_free(&sets->open);
	wm_table_free(&sets->all);
}

static bool add_span(struct wm_span_sets *sets, uint32_t strand, const struct wm_paired_span *span)
{
	return strand >= sets->by_strand.count ||
	       wm_vec_push(&sets->by_strand.items[strand].spans, span);
}

int wm_span_sets_init(struct wm_span_sets *sets, const struct wm_weave *weave)
{
	*sets = (struct wm_span_sets){ .signposts = &weave->profile->signposts };
	if (!wm_table_put(&sets->all, &(struct wm_span_set_key){}) ||
	    !wm_vec_extend_to(&sets->by_strand, weave->strands.count))
		return -ENOMEM;
	wm_vec_each(span, &sets->signposts->spans) {
		if (!weave->timeline.profile || !wm_span_is_whole(span))
			continue;

		uint32_t first =
			wm_timeline_thread_of(&weave->timeline, span->began_on, span->begin);
		uint32_t last = wm_timeline_thread_of(&weave->timeline, span->ended_on, span->end);

		if (!add_span(sets, first, span) || (last != first && !add_span(sets, last, span)))
			return -ENOMEM;
	}
	return 0;
}

/* A name is open once, however many of its spans overlap. */
static bool open_span(struct wm_span_sets *sets, const struct wm_paired_span *span)
{
	const char *name = wm_signposts_site(sets->signposts, span->site)->name;

	wm_vec_each(open, &sets->open) {
		if (open->name == name) {
			open->end = WM_MAX(open->end, span->end);
			return true;
		}
	}
	return wm_vec_push(&sets->open, (struct wm_open_span){ name, span->end });
}

uint32_t wm_span_set_at(struct wm_span_sets *sets, size_t strand, uint64_t time)
{
	struct wm_span_sweep *sweep = &sets->by_strand.items[strand];
	uint32_t id = WM_NO_SPANS;

	if (strand != sets->strand)
		sets->open.count = 0;
	sets->strand = strand;
	wm_vec_keep(open, &sets->open, open->end >= time);
	for (; sweep->begun < sweep->spans.count && sweep->spans.items[sweep->begun]->begin <= time;
	     sweep->begun++) {
		const struct wm_paired_span *span = sweep->spans.items[sweep->begun];

		if (span->end >= time && !open_span(sets, span))
			return WM_NONE;
	}
	wm_vec_each(open, &sets->open) {
		const struct wm_span_set *set =
			wm_table_put(&sets->all, (&(struct wm_span_set_key){ open->name, id }));

		if (!set)
			return WM_NONE;
		id = wm_table_id(&sets->all, set);
	}
	return id;
}

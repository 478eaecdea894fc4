#include "fleet/span_origins.h"

#include "profile/origins/span_trace.h"

/* Spans that never end pile up, and each would be traced to the end of the file. */
enum { MOST_HALVES_TRACED = 10000 };

struct search {
	struct wm_span_origins *origins;
	struct wm_span_tracer spans;
};

void wm_span_origins_free(struct wm_span_origins *origins)
{
	wm_table_free(&origins->origins);
	wm_table_free(&origins->hops);
	wm_vec_free(&origins->times);
	wm_vec_free(&origins->starts);
}

static int add(struct wm_span_origins *origins, struct wm_stored_origin_key key,
	       enum wm_basis basis, uint64_t time)
{
	key.basis = basis;

	struct wm_stored_origin *origin = wm_table_put(&origins->origins, &key);

	if (!origin)
		return -ENOMEM;
	if (origin->last_time <= *wm_vec_last(&origins->starts)) {
		if (!wm_vec_push(&origins->times,
				 (struct wm_origin_time){ wm_table_id(&origins->origins, origin) }))
			return -ENOMEM;
		origin->last_time = origins->times.count;
	}
	origins->times.items[origin->last_time - 1].count++;
	origins->times.items[origin->last_time - 1].time += time;
	return 0;
}

static int add_samples(struct search *search, struct wm_stored_origin_key key,
		       const struct wm_piece *piece)
{
	const struct wm_timeline *timeline = search->spans.tracer.timeline;
	const struct wm_track *track = &timeline->tracks.items[piece->thread];
	int rc = 0;

	for (size_t i = wm_vec_count_up_to(&track->samples, time, piece->begin);
	     rc == 0 && i < track->samples.count && track->samples.items[i].time <= piece->end;
	     i++) {
		uint64_t duration = wm_timeline_cpu_time(timeline, &track->samples.items[i]);

		key.stack = track->samples.items[i].stack;
		rc = duration ? add(search->origins, key, WM_SAMPLED, duration) : 0;
	}
	return rc;
}

static int take_piece(void *context, const struct wm_piece *piece)
{
	struct search *search = context;
	struct wm_tracer *tracer = &search->spans.tracer;
	const struct wm_stretch *wait = piece->shape;
	uint64_t duration = piece->end - piece->begin;
	struct wm_stored_origin_key key = {
		tracer->timeline->tracks.items[piece->thread].name,
		wait ? wait->stack : WM_EMPTY_STACK,
		wm_path_of(&search->origins->hops, tracer, piece),
		wait && !wm_waker_is_thread(wait->waker.thread) ? wait->waker.thread : WM_NO_WAKER,
		(uint16_t)piece->kind,
	};
	int rc = key.path == WM_NONE
			 ? -ENOMEM
			 : add(search->origins, key,
			       wait && wait->left_out ? WM_LEFT_OUT : WM_MEASURED, duration);

	if (!wait)
		return rc ?: add_samples(search, key, piece);
	return rc == 0 && wait->others
		       ? add(search->origins, key, WM_WEIGHTED, duration * wait->others)
		       : rc;
}

struct wm_paired_span wm_half_extent(const struct wm_timeline *timeline,
				     const struct wm_half_span *half)
{
	struct wm_paired_span span = half->span;
	bool has_begin = span.began_on != WM_NONE;

	span.began_on = span.ended_on = has_begin ? span.began_on : span.ended_on;

	const struct wm_track *track =
		&timeline->tracks.items[wm_timeline_thread_of(timeline, span.began_on, span.begin)];
	struct wm_stretch_cursor first =
		wm_stretch_list_seek(&track->stretches, &timeline->shapes, 0);

	if (has_begin)
		span.end =
			WM_MAX(span.end, first.shape            ? track->stretches.end
					 : track->samples.count ? wm_vec_last(&track->samples)->time
								: 0);
	else
		span.begin =
			WM_MIN(span.begin, first.shape            ? first.begin
					   : track->samples.count ? track->samples.items[0].time - 1
								  : UINT64_MAX);
	return span;
}

static int trace(struct search *search, const struct wm_paired_span *span)
{
	if (!wm_vec_push(&search->origins->starts, search->origins->times.count))
		return -ENOMEM;
	return span && wm_span_is_whole(span) ? wm_trace_span(&search->spans, span) : 0;
}

int wm_span_origins_find(struct wm_span_origins *origins, const struct wm_timeline *timeline)
{
	const struct wm_signposts *signposts = wm_profile_signposts(timeline->profile);
	struct search search = { origins,
				 .spans.tracer = { .visit = take_piece, .context = &search } };
	int rc = wm_span_tracer_init(&search.spans, timeline);

	wm_vec_each(span, &signposts->spans)
		rc = rc ?: trace(&search, span);
	wm_vec_each(half, &signposts->halves) {
		struct wm_paired_span extent = wm_half_extent(timeline, half);

		rc = rc
			     ?: trace(&search, signposts->halves.count <= MOST_HALVES_TRACED
						       ? &extent
						       : NULL);
	}
	rc = rc ?: trace(&search, NULL);
	wm_span_tracer_free(&search.spans);
	return rc;
}

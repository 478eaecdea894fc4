#include "profile/origins/span_trace.h"

/* An ordinary user's longer waits have stacks, and so do not pass for the loop's own. */
#define LONGEST_WITHOUT_STACK (10 * WM_MS)

void wm_span_tracer_free(struct wm_span_tracer *spans)
{
	wm_tracer_free(&spans->tracer);
	wm_vec_each(loop, &spans->loops)
		wm_vec_free(&loop->idle_waits);
	wm_vec_free(&spans->loops);
}

static void find_loops(struct wm_span_tracer *spans)
{
	const struct wm_timeline *timeline = spans->tracer.timeline;
	const struct wm_signposts *signposts = wm_profile_signposts(timeline->profile);

	wm_vec_each(span, &signposts->spans) {
		if (span->ended_on == WM_NONE ||
		    !signposts->emitters.items[span->ended_on].spans_cross)
			continue;

		uint32_t thread = wm_timeline_thread_of(timeline, span->ended_on, span->end);

		spans->loops.items[thread].is_loop = true;
	}
}

/* Where the loop waits most often: among the calls for events, if it makes any. */
static int find_idle_stack(struct wm_tracer *tracer, const struct wm_track *track,
			   struct wm_wait_site *idle)
{
	WM_TABLE(struct count {
		uint32_t key; /* a user stack */
		uint64_t waits;
	}) counts = {};
	uint64_t most = 0;
	int rc = 0;

	wm_each_unfiltered_stretch(at, tracer->timeline, track)
	{
		struct wm_wait_site site = wm_wait_site_of(&tracer->kinds, at.shape->stack);

		if (at.shape->state != WM_STATE_BLOCKED || at.shape->left_out)
			continue;
		if (site.kind == WM_WAITS_FOR_EVENTS) {
			*idle = site;
			break;
		}

		struct count *count = wm_table_put(&counts, &site.user_stack);

		if (!count) {
			rc = -ENOMEM;
			break;
		}
		if ((count->waits += 1 + at.shape->others) > most) {
			most = count->waits;
			*idle = site;
		}
	}
	wm_table_free(&counts);
	return rc;
}

static bool is_idle(struct wm_tracer *tracer, const struct wm_stretch_cursor *at,
		    struct wm_wait_site idle)
{
	struct wm_wait_site site = wm_wait_site_of(&tracer->kinds, at->shape->stack);

	if (at->shape->state != WM_STATE_BLOCKED)
		return false;
	if (!site.user_stack)
		return !idle.user_stack || at->end - at->begin < LONGEST_WITHOUT_STACK;
	return idle.kind == WM_WAITS_FOR_EVENTS ? site.kind == idle.kind
						: site.user_stack == idle.user_stack;
}

static int list_idle_waits(struct wm_tracer *tracer, const struct wm_track *track,
			   struct wm_loop *loop)
{
	struct wm_wait_site idle = {};
	int rc = find_idle_stack(tracer, track, &idle);

	wm_each_unfiltered_stretch(
		at, tracer->timeline,
		track) if (rc == 0 && is_idle(tracer, &at, idle) &&
			   !wm_vec_push(&loop->idle_waits,
					(struct wm_idle_wait){ at.begin, at.end, at.shape })) rc =
		-ENOMEM;
	return rc;
}

int wm_span_tracer_init(struct wm_span_tracer *spans, const struct wm_timeline *timeline)
{
	int rc = wm_tracer_init(&spans->tracer, timeline);

	if (rc < 0 || !wm_vec_extend_to(&spans->loops, timeline->tracks.count))
		return -ENOMEM;
	find_loops(spans);
	for (size_t i = 0; rc == 0 && i < timeline->tracks.count; i++)
		if (spans->loops.items[i].is_loop)
			rc = list_idle_waits(&spans->tracer, &timeline->tracks.items[i],
					     &spans->loops.items[i]);
	return rc;
}

int wm_trace_span(struct wm_span_tracer *spans, const struct wm_paired_span *span)
{
	struct wm_tracer *tracer = &spans->tracer;
	uint32_t thread = wm_timeline_thread_of(tracer->timeline, span->ended_on, span->end);
	const struct wm_loop *loop = &spans->loops.items[thread];
	size_t past = wm_vec_count_up_to(&loop->idle_waits, end, span->end);
	const struct wm_idle_wait *idle = past ? &loop->idle_waits.items[past - 1] : NULL;
	struct wm_piece pending = { span->begin, span->begin, thread, WM_PENDING };

	/* The last wait is for this span's reply, so a recorded thread that ends it is followed. */
	if (idle && idle->end > span->begin) {
		pending.shape = idle->shape;
		pending.end = wm_waker_is_thread(idle->shape->waker.thread)
				      ? WM_MAX(idle->begin, span->begin)
				      : idle->end;
	}

	int rc = pending.begin < pending.end ? tracer->visit(tracer->context, &pending) : 0;

	return rc ?: wm_trace(tracer, thread, pending.end, span->end);
}

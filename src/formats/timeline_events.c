#include "formats/timeline_events.h"

#include <inttypes.h>
#include <stdio.h>

void wm_timeline_events_free(struct wm_timeline_events *events)
{
	wm_vec_each(list, &events->by_thread_log)
		wm_vec_free(list);
	wm_vec_free(&events->by_thread_log);
}

static bool add(struct wm_timeline_events *events, size_t thread_log,
		struct wm_timeline_event timeline_event)
{
	return thread_log >= events->by_thread_log.count ||
	       wm_vec_push(&events->by_thread_log.items[thread_log], timeline_event);
}

static bool add_spans(const struct wm_thread_samples *thread_samples,
		      struct wm_timeline_events *events)
{
	const struct wm_signposts *signposts = wm_profile_signposts(thread_samples->profile);
	const struct wm_timeline *timeline = &thread_samples->timeline;

	wm_vec_each(span, &signposts->spans) {
		bool began = span->began_on != WM_NONE, ended = span->ended_on != WM_NONE;
		struct wm_timeline_event timeline_event = {
			.kind = WM_TIMELINE_EVENT_SPAN,
			.node = thread_samples->node_of_stack.items[WM_EMPTY_STACK],
			.name = wm_signposts_site(signposts, span->site)->name,
			.begin = began ? span->begin : timeline->begin,
			.end = ended ? span->end : timeline->end,
			.span = span,
		};
		uint32_t thread_log = wm_timeline_thread_of(
			timeline, began ? span->began_on : span->ended_on, span->begin);

		if (!add(events, thread_log, timeline_event))
			return false;
	}
	return true;
}

static bool add_instants(const struct wm_thread_samples *thread_samples,
			 const wm_instant_vec *instants, enum wm_timeline_event_kind kind,
			 struct wm_timeline_events *events)
{
	wm_vec_each(instant, instants) {
		struct wm_timeline_event timeline_event = {
			.kind = kind,
			.node = thread_samples->node_of_stack.items[instant->stack],
			.name = wm_signposts_site(wm_profile_signposts(thread_samples->profile),
						  instant->site)
					->name,
			.begin = instant->time,
			.end = instant->time,
			.instant = instant,
		};

		if (!add(events,
			 wm_timeline_thread_of(&thread_samples->timeline, instant->emitter,
					       instant->time),
			 timeline_event))
			return false;
	}
	return true;
}

static bool add_waits(const struct wm_thread_samples *thread_samples, size_t thread_log,
		      struct wm_timeline_events *events)
{
	const struct wm_timeline *timeline = &thread_samples->timeline;

	wm_each_stretch(at, &timeline->shapes, &timeline->tracks.items[thread_log].stretches, 0,
			UINT64_MAX) {
		const struct wm_stretch *stretch = at.shape;
		struct wm_timeline_event timeline_event = {
			.kind = WM_TIMELINE_EVENT_WAIT,
			.node = thread_samples->node_of_stack.items[stretch->stack],
			.name = wm_state_name(stretch->state),
			.begin = at.begin,
			.end = at.end,
			.wait = stretch,
		};

		if (wm_stretch_is_wait(stretch) && !add(events, thread_log, timeline_event))
			return false;
	}
	return true;
}

static int outer_first(const void *left, const void *right)
{
	const struct wm_timeline_event *a = left, *b = right;

	if (a->begin != b->begin)
		return WM_COMPARE(a->begin, b->begin);
	return WM_COMPARE(b->end, a->end) ?: WM_COMPARE(a->kind, b->kind);
}

int wm_timeline_events_gather(const struct wm_thread_samples *thread_samples,
			      struct wm_timeline_events *events)
{
	const struct wm_signposts *signposts = wm_profile_signposts(thread_samples->profile);
	bool ok = wm_vec_extend_to(&events->by_thread_log, thread_samples->thread_logs.count) &&
		  add_spans(thread_samples, events) &&
		  add_instants(thread_samples, &signposts->marks, WM_TIMELINE_EVENT_MARK, events) &&
		  add_instants(thread_samples, &signposts->counters, WM_TIMELINE_EVENT_COUNTER,
			       events);

	for (size_t i = 0; ok && i < thread_samples->thread_logs.count; i++) {
		ok = add_waits(thread_samples, i, events);
		wm_vec_sort(&events->by_thread_log.items[i], outer_first);
	}
	return ok ? 0 : -ENOMEM;
}

/* A number, or its digits as a string if a double cannot hold it. */
static void write_argument(struct wm_json *json, const char *key, uint64_t value)
{
	char digits[24];

	if (value <= WM_BIT(53)) {
		wm_json_u64(json, key, value);
		return;
	}
	snprintf(digits, sizeof(digits), "%" PRIu64, value);
	wm_json_string(json, key, digits);
}

static void write_span(const struct wm_signposts *signposts, const struct wm_paired_span *span,
		       struct wm_json *json)
{
	if (span->began_on != WM_NONE)
		write_argument(json, "arg", span->arg);
	if (span->label)
		wm_json_string(json, "label", wm_span_label_of(signposts, span));
	if (!wm_span_is_whole(span))
		wm_json_string(json, "incomplete",
			       span->began_on == WM_NONE ? "its beginning is not in the recording"
							 : "its end is not in the recording");
}

/* The innermost function outside the kernel says more of a wait than the scheduler does. */
static void write_wait(const struct wm_thread_samples *thread_samples,
		       const struct wm_timeline_event *timeline_event, struct wm_json *json)
{
	uint32_t node = timeline_event->node, waker = timeline_event->wait->waker.thread;

	while (wm_node_is_frame(&thread_samples->tree, node) &&
	       wm_node_label(&thread_samples->tree, node)->in_kernel)
		node = wm_node_caller(&thread_samples->tree, node);
	if (wm_node_is_frame(&thread_samples->tree, node))
		wm_json_string(json, "in", wm_node_label(&thread_samples->tree, node)->function);
	if (timeline_event->wait->state == WM_STATE_BLOCKED &&
	    waker < thread_samples->thread_logs.count)
		wm_json_string(json, "waker", thread_samples->thread_logs.items[waker].name);
}

static void write_file_of_op(const struct wm_thread_samples *thread_samples, uint32_t id,
			     struct wm_json *json)
{
	const struct wm_site *site =
		wm_signposts_site(wm_profile_signposts(thread_samples->profile), id);

	if (wm_site_is_op(site) && site->file[0])
		wm_json_string(json, "file", site->file);
}

void wm_timeline_event_write_fields(const struct wm_thread_samples *thread_samples,
				    const struct wm_timeline_event *timeline_event,
				    struct wm_json *json)
{
	switch (timeline_event->kind) {
	case WM_TIMELINE_EVENT_SPAN:
		write_span(wm_profile_signposts(thread_samples->profile), timeline_event->span,
			   json);
		write_file_of_op(thread_samples, timeline_event->span->site, json);
		break;
	case WM_TIMELINE_EVENT_WAIT:
		write_wait(thread_samples, timeline_event, json);
		break;
	case WM_TIMELINE_EVENT_MARK:
		write_argument(json, "arg1", timeline_event->instant->args[0]);
		write_argument(json, "arg2", timeline_event->instant->args[1]);
		write_file_of_op(thread_samples, timeline_event->instant->site, json);
		break;
	case WM_TIMELINE_EVENT_COUNTER:
		wm_json_i64(json, "value", (int64_t)timeline_event->instant->args[0]);
		break;
	}
}

#include "formats/timeline_events.h"

#include <inttypes.h>
#include <stdio.h>

void wm_happenings_free(struct wm_happenings *happenings)
{
	wm_vec_each(list, &happenings->by_strand)
		wm_vec_free(list);
	wm_vec_free(&happenings->by_strand);
}

static bool add(struct wm_happenings *happenings, size_t strand, struct wm_happening happening)
{
	return strand >= happenings->by_strand.count ||
	       wm_vec_push(&happenings->by_strand.items[strand], happening);
}

static bool add_spans(const struct wm_weave *weave, struct wm_happenings *happenings)
{
	const struct wm_signposts *signposts = &weave->profile->signposts;
	const struct wm_timeline *timeline = &weave->timeline;

	wm_vec_each(span, &signposts->spans) {
		bool began = span->began_on != WM_NONE, ended = span->ended_on != WM_NONE;
		struct wm_happening happening = {
			.kind = WM_HAPPENING_SPAN,
			.node = weave->node_of_stack.items[WM_EMPTY_STACK],
			.name = wm_signposts_site(signposts, span->site)->name,
			.begin = began ? span->begin : timeline->begin,
			.end = ended ? span->end : timeline->end,
			.span = span,
		};
		uint32_t strand = wm_timeline_thread_of(
			timeline, began ? span->began_on : span->ended_on, span->begin);

		if (!add(happenings, strand, happening))
			return false;
	}
	return true;
}

static bool add_instants(const struct wm_weave *weave, const wm_instant_vec *instants,
			 enum wm_happening_kind kind, struct wm_happenings *happenings)
{
	wm_vec_each(instant, instants) {
		struct wm_happening happening = {
			.kind = kind,
			.node = weave->node_of_stack.items[instant->stack],
			.name = wm_signposts_site(&weave->profile->signposts, instant->site)->name,
			.begin = instant->time,
			.end = instant->time,
			.instant = instant,
		};

		if (!add(happenings,
			 wm_timeline_thread_of(&weave->timeline, instant->poster, instant->time),
			 happening))
			return false;
	}
	return true;
}

static bool add_waits(const struct wm_weave *weave, size_t strand, struct wm_happenings *happenings)
{
	wm_vec_each(stretch, &weave->timeline.tracks.items[strand].stretches) {
		struct wm_happening happening = {
			.kind = WM_HAPPENING_WAIT,
			.node = weave->node_of_stack.items[stretch->stack],
			.name = wm_state_name(stretch->state),
			.begin = stretch->begin,
			.end = stretch->end,
			.wait = stretch,
		};

		if (wm_stretch_is_wait(stretch) && !add(happenings, strand, happening))
			return false;
	}
	return true;
}

static int outer_first(const void *left, const void *right)
{
	const struct wm_happening *a = left, *b = right;

	if (a->begin != b->begin)
		return WM_COMPARE(a->begin, b->begin);
	return WM_COMPARE(b->end, a->end) ?: WM_COMPARE(a->kind, b->kind);
}

int wm_happenings_gather(const struct wm_weave *weave, struct wm_happenings *happenings)
{
	const struct wm_signposts *signposts = &weave->profile->signposts;
	bool ok = wm_vec_extend_to(&happenings->by_strand, weave->strands.count) &&
		  add_spans(weave, happenings) &&
		  add_instants(weave, &signposts->marks, WM_HAPPENING_MARK, happenings) &&
		  add_instants(weave, &signposts->counters, WM_HAPPENING_COUNTER, happenings);

	for (size_t i = 0; ok && i < weave->strands.count; i++) {
		ok = add_waits(weave, i, happenings);
		wm_vec_sort(&happenings->by_strand.items[i], outer_first);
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

static void write_span(const struct wm_paired_span *span, struct wm_json *json)
{
	if (span->began_on != WM_NONE)
		write_argument(json, "arg", span->arg);
	if (!wm_span_is_whole(span))
		wm_json_string(json, "incomplete",
			       span->began_on == WM_NONE ? "its beginning is not in the recording"
							 : "its end is not in the recording");
}

/* The innermost function outside the kernel says more of a wait than the scheduler does. */
static void write_wait(const struct wm_weave *weave, const struct wm_happening *happening,
		       struct wm_json *json)
{
	uint32_t node = happening->node, waker = happening->wait->waker.thread;

	while (wm_node_is_frame(&weave->tree, node) && wm_node_label(&weave->tree, node)->in_kernel)
		node = wm_node_caller(&weave->tree, node);
	if (wm_node_is_frame(&weave->tree, node))
		wm_json_string(json, "in", wm_node_label(&weave->tree, node)->function);
	if (happening->wait->state == WM_STATE_BLOCKED && waker < weave->strands.count)
		wm_json_string(json, "waker", weave->strands.items[waker].name);
}

static void write_file_of_act(const struct wm_weave *weave, uint32_t id, struct wm_json *json)
{
	const struct wm_site *site = wm_signposts_site(&weave->profile->signposts, id);

	if (wm_site_is_act(site) && site->file[0])
		wm_json_string(json, "file", site->file);
}

void wm_happening_write_fields(const struct wm_weave *weave, const struct wm_happening *happening,
			       struct wm_json *json)
{
	switch (happening->kind) {
	case WM_HAPPENING_SPAN:
		write_span(happening->span, json);
		write_file_of_act(weave, happening->span->site, json);
		break;
	case WM_HAPPENING_WAIT:
		write_wait(weave, happening, json);
		break;
	case WM_HAPPENING_MARK:
		write_argument(json, "arg1", happening->instant->args[0]);
		write_argument(json, "arg2", happening->instant->args[1]);
		write_file_of_act(weave, happening->instant->site, json);
		break;
	case WM_HAPPENING_COUNTER:
		wm_json_i64(json, "value", (int64_t)happening->instant->args[0]);
		break;
	}
}

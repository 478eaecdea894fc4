/* An explanation for programs: JSON and CSV. */
#include <inttypes.h>

#include "analysis/explain/activity.h"
#include "analysis/explain/explain.h"
#include "analysis/explain/paths.h"
#include "base/text/escape.h"
#include "base/text/json.h"
#include "profile/threads/elapsed.h"

static void write_cause(const struct wm_explanation *explanation, const struct wm_cause *cause,
			struct wm_json *json)
{
	wm_json_begin_object(json, NULL);
	wm_json_string(json, "kind", wm_cause_kind(cause));
	wm_json_string(json, "frame", wm_cause_name(explanation, cause));
	wm_json_i64(json, "extra_ns", cause->extra);
	wm_json_i64(json, "margin_ns", cause->margin);
	wm_json_i64(json, "slow_ns", cause->mean[WM_SLOW]);
	wm_json_i64(json, "typical_ns", cause->mean[WM_TYPICAL]);
	wm_json_u64(json, "seen", cause->seen);
	wm_json_u64_if(json, "spans", !cause->key.apart, cause->spans);
	wm_write_stack_json(&explanation->tree, cause->key.node, false, json);
	if (cause->waker.comm) {
		wm_json_begin_object(json, "waker");
		wm_json_string(json, "comm", cause->waker.comm);
		wm_json_double(json, "share", cause->waker.share);
		wm_write_stack_json(&explanation->tree, cause->waker.node,
				    !wm_waker_is_thread(cause->waker.thread), json);
		wm_json_end_object(json);
	} else {
		wm_json_string(json, "waker", NULL);
	}
	wm_json_end_object(json);
}

static void write_causes(const struct wm_explanation *explanation, const char *key, bool shared,
			 struct wm_json *json)
{
	wm_json_begin_array(json, key);
	wm_vec_each(cause, &explanation->own.causes)
		if (cause->key.apart == shared)
			write_cause(explanation, cause, json);
	wm_json_end_array(json);
}

static void write_path(const struct wm_explanation *explanation, uint32_t path,
		       struct wm_json *json)
{
	WM_AUTO_VEC wm_u32_vec hops = {};

	if (!wm_path_hops(&explanation->hops, path, &hops))
		json->out->error = -ENOMEM;
	wm_json_begin_array(json, "path");
	wm_vec_each(id, &hops) {
		const struct wm_path_hop *hop = &explanation->hops.items[*id];

		wm_json_begin_object(json, NULL);
		wm_json_string(json, "comm", hop->key.comm);
		wm_write_stack_json(&explanation->tree, hop->node, false, json);
		wm_json_end_object(json);
	}
	wm_json_end_array(json);
}

static void write_origin(const struct wm_explanation *explanation, const struct wm_cause *origin,
			 struct wm_json *json)
{
	const struct wm_states *states = wm_profile_states(explanation->timeline->profile);
	const struct wm_track *track = &explanation->timeline->tracks.items[origin->thread];

	wm_json_begin_object(json, NULL);
	wm_json_string(json, "kind", wm_cause_kind(origin));
	wm_json_string(json, "frame",
		       wm_node_is_frame(&explanation->tree, origin->frame)
			       ? wm_cause_name(explanation, origin)
			       : NULL);
	wm_json_i64(json, "extra_ns", origin->extra);
	wm_json_i64(json, "margin_ns", origin->margin);
	wm_json_i64(json, "slow_ns", origin->mean[WM_SLOW]);
	wm_json_i64(json, "typical_ns", origin->mean[WM_TYPICAL]);
	wm_json_u64_if(json, "spans", explanation->question.subject != WM_OF_SUMS, origin->spans);
	wm_json_u64_if(json, "pid", explanation->question.subject != WM_OF_SUMS,
		       (uint64_t)track->pid);
	wm_json_string(json, "comm", explanation->threads.names.items[origin->thread]);
	wm_json_string(json, "arguments", wm_states_arguments(states, origin->thread));
	wm_write_stack_json(&explanation->tree, origin->key.node, false, json);
	write_path(explanation, origin->path, json);
	wm_json_string(json, "ended_by",
		       origin->waker.comm ? wm_foreign_waker_name(states, origin->waker.thread)
					  : NULL);
	wm_json_end_object(json);
}

static void write_origins(const struct wm_explanation *explanation, struct wm_json *json)
{
	wm_json_begin_array(json, "origins");
	wm_vec_each(origin, &explanation->origins.causes)
		write_origin(explanation, origin, json);
	wm_json_end_array(json);
}

static void write_pool(const char *key, const struct wm_pool *pool, struct wm_json *json)
{
	wm_json_begin_object(json, key);
	wm_json_u64(json, "count", pool->count);
	wm_json_i64(json, "mean_ns", pool->mean);
	wm_json_u64(json, "handed_over", pool->handed_over);
	wm_json_end_object(json);
}

static void write_own_time(const struct wm_explanation *explanation, struct wm_json *json)
{
	const struct wm_profile *profile = explanation->timeline->profile;

	write_causes(explanation, "causes", false, json);
	write_causes(explanation, "shared", true, json);
	wm_activity_differences_json(explanation, json);
	wm_json_i64(json, "unexplained_ns", explanation->unexplained);
	wm_json_i64(json, "unrecorded_ns", explanation->unrecorded);
	wm_json_u64(json, "lost", wm_reader_totals(wm_profile_reader(profile))->lost);
	wm_json_u64(json, "dropped", wm_profile_signposts(profile)->dropped);
}

void wm_explanation_write_json(const struct wm_explanation *explanation, struct wm_out *out)
{
	const struct wm_question *question = &explanation->question;
	struct wm_json json = { out };

	wm_json_begin_object(&json, NULL);
	wm_json_string(&json, "span", question->span);
	wm_json_u64_if(&json, "id", question->has_id, question->id);
	wm_json_string(&json, "label", question->label);
	wm_json_u64_if(&json, "slower_than_ns",
		       !question->has_id && (!question->label || question->slower_than),
		       question->slower_than);
	write_pool("slow", &explanation->pools[WM_SLOW], &json);
	write_pool("typical", &explanation->pools[WM_TYPICAL], &json);
	wm_json_u64_if(&json, "elapsed_ns", question->subject == WM_OF_ELAPSED,
		       (uint64_t)explanation->pools[WM_SLOW].mean);
	write_origins(explanation, &json);
	if (question->subject != WM_OF_SUMS)
		write_own_time(explanation, &json);
	wm_json_end_object(&json);
}

static void write_row(const struct wm_explanation *explanation, const struct wm_cause *cause,
		      struct wm_out *out)
{
	wm_out_printf(out, "%s,%s,", wm_cause_kind(cause), cause->key.apart ? "true" : "false");
	wm_out_csv(out, wm_cause_name(explanation, cause) ?: "");
	wm_out_printf(out, ",%" PRId64 ",%" PRId64 ",%" PRId64 ",%" PRId64 ",%" PRIu64 ",",
		      cause->extra, cause->margin, cause->mean[WM_SLOW], cause->mean[WM_TYPICAL],
		      cause->seen);
	if (!cause->key.apart)
		wm_out_decimal(out, cause->spans, 0, ' ');
	wm_out_char(out, ',');
	wm_write_stack_cell(&explanation->tree, cause->key.node, false, out);
	wm_out_char(out, ',');
	wm_out_csv(out, cause->waker.comm ?: "");
	wm_out_char(out, ',');
	if (cause->waker.comm)
		wm_write_stack_cell(&explanation->tree, cause->waker.node,
				    !wm_waker_is_thread(cause->waker.thread), out);
	wm_out_char(out, '\n');
}

void wm_explanation_write_csv(const struct wm_explanation *explanation, struct wm_out *out)
{
	wm_out_text(out, "kind,shared,frame,extra_ns,margin_ns,slow_ns,typical_ns,seen,spans,stack,"
			 "waker_comm,waker_stack\n");
	wm_vec_each(cause, &explanation->own.causes)
		write_row(explanation, cause, out);
	wm_out_printf(out, "unexplained,false,,%" PRId64 ",,,,,,,,\n", explanation->unexplained);
}

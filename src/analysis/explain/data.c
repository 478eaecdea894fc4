/* An explanation for programs: JSON and CSV. */
#include <inttypes.h>

#include "analysis/explain/activity.h"
#include "analysis/explain/explain.h"
#include "base/text/escape.h"
#include "base/text/json.h"
#include "profile/threads/elapsed.h"

/* An interrupt has no stack; any other that is empty is not known. */
static bool find_functions(const struct wm_explanation *explanation, uint32_t node,
			   const char *comm, wm_word_vec *functions)
{
	WM_AUTO_VEC wm_u32_vec path = {};

	if (!wm_explanation_path(explanation, node, &path))
		return false;
	wm_vec_each(frame, &path)
		if (!wm_vec_push(functions, wm_node_label(&explanation->tree, *frame)->function))
			return false;
	return path.count || strcmp(comm, WM_INTERRUPT_NAME) == 0 ||
	       wm_vec_push(functions, WM_NO_STACK_NAME);
}

static void write_stack(const struct wm_explanation *explanation, uint32_t node, const char *comm,
			struct wm_json *json)
{
	WM_AUTO_VEC wm_word_vec functions = {};

	if (!find_functions(explanation, node, comm, &functions))
		json->out->error = -ENOMEM;
	wm_json_begin_array(json, "stack");
	wm_vec_each(function, &functions)
		wm_json_string(json, NULL, *function);
	wm_json_end_array(json);
}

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
	wm_json_u64_if(json, "spans", !cause->key.shared, cause->spans);
	write_stack(explanation, cause->key.node, "", json);
	if (cause->waker.comm) {
		wm_json_begin_object(json, "waker");
		wm_json_string(json, "comm", cause->waker.comm);
		wm_json_double(json, "share", cause->waker.share);
		write_stack(explanation, cause->waker.node, cause->waker.comm, json);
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
	wm_vec_each(cause, &explanation->causes)
		if (cause->key.shared == shared)
			write_cause(explanation, cause, json);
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

void wm_explanation_write_json(const struct wm_explanation *explanation, struct wm_out *out)
{
	const struct wm_question *question = &explanation->question;
	const struct wm_profile *profile = explanation->timeline->profile;
	struct wm_json json = { out };

	wm_json_begin_object(&json, NULL);
	wm_json_string(&json, "span", question->span);
	wm_json_u64_if(&json, "id", question->has_id, question->id);
	wm_json_u64_if(&json, "slower_than_ns", !question->has_id, question->slower_than);
	write_pool("slow", &explanation->pools[WM_SLOW], &json);
	write_pool("typical", &explanation->pools[WM_TYPICAL], &json);
	write_causes(explanation, "causes", false, &json);
	write_causes(explanation, "shared", true, &json);
	wm_activity_differences_json(explanation, &json);
	wm_json_i64(&json, "unexplained_ns", explanation->unexplained);
	wm_json_i64(&json, "unrecorded_ns", explanation->unrecorded);
	wm_json_u64(&json, "lost", wm_reader_totals(wm_profile_reader(profile))->lost);
	wm_json_u64(&json, "dropped", wm_profile_signposts(profile)->dropped);
	wm_json_end_object(&json);
}

static void write_stack_cell(const struct wm_explanation *explanation, uint32_t node,
			     const char *comm, struct wm_out *out)
{
	WM_AUTO_VEC wm_word_vec functions = {};
	WM_AUTO_OUT struct wm_out cell = WM_OUT_MEMORY;
	bool found = find_functions(explanation, node, comm, &functions);

	wm_vec_each(function, &functions) {
		wm_out_text(&cell, function == functions.items ? "" : ";");
		wm_out_folded(&cell, *function);
	}
	wm_out_csv(out, wm_out_string(&cell));
	if (!found || cell.error)
		out->error = -ENOMEM;
}

static void write_row(const struct wm_explanation *explanation, const struct wm_cause *cause,
		      struct wm_out *out)
{
	wm_out_printf(out, "%s,%s,", wm_cause_kind(cause), cause->key.shared ? "true" : "false");
	wm_out_csv(out, wm_cause_name(explanation, cause) ?: "");
	wm_out_printf(out, ",%" PRId64 ",%" PRId64 ",%" PRId64 ",%" PRId64 ",%" PRIu64 ",",
		      cause->extra, cause->margin, cause->mean[WM_SLOW], cause->mean[WM_TYPICAL],
		      cause->seen);
	if (!cause->key.shared)
		wm_out_decimal(out, cause->spans, 0, ' ');
	wm_out_char(out, ',');
	write_stack_cell(explanation, cause->key.node, "", out);
	wm_out_char(out, ',');
	wm_out_csv(out, cause->waker.comm ?: "");
	wm_out_char(out, ',');
	if (cause->waker.comm)
		write_stack_cell(explanation, cause->waker.node, cause->waker.comm, out);
	wm_out_char(out, '\n');
}

void wm_explanation_write_csv(const struct wm_explanation *explanation, struct wm_out *out)
{
	wm_out_text(out, "kind,shared,frame,extra_ns,margin_ns,slow_ns,typical_ns,seen,spans,stack,"
			 "waker_comm,waker_stack\n");
	wm_vec_each(cause, &explanation->causes)
		write_row(explanation, cause, out);
	wm_out_printf(out, "unexplained,false,,%" PRId64 ",,,,,,,,\n", explanation->unexplained);
}

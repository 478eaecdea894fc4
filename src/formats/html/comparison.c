/* The data of a page that compares two recordings. viewer/model/comparison.js describes it. */
#include <math.h>

#include "formats/html/html.h"
#include "formats/html/page.h"

static const char *name_of(const struct wm_diff *diff, int side)
{
	return wm_reader_name(wm_profile_reader(diff->sides[side].profile));
}

static int64_t whole(double value)
{
	return llround(fmin(value, 0x1p61));
}

static void write_change(struct wm_json *json, struct wm_change change)
{
	wm_json_i64(json, "before", whole(change.values[WM_BEFORE]));
	wm_json_i64(json, "after", whole(change.values[WM_AFTER]));
	wm_json_u64_if(json, "margin", isfinite(change.margin), (uint64_t)whole(change.margin));
	wm_json_bool(json, "isReal", wm_change_is_real(&change));
}

static void write_pair(struct wm_json *json, const char *key, uint64_t before, uint64_t after)
{
	wm_json_begin_array(json, key);
	wm_json_u64(json, NULL, before);
	wm_json_u64(json, NULL, after);
	wm_json_end_array(json);
}

static void write_totals(const struct wm_diff *diff, struct wm_json *json)
{
	wm_json_string(json, "event", diff->event_name);
	wm_json_bool(json, "isTime", diff->unit == WM_UNIT_NANOSECONDS);
	wm_json_bool(json, "isBytes", diff->unit == WM_UNIT_BYTES);
	wm_json_bool(json, "byTotal", diff->by_total);
	write_pair(json, "elapsed", diff->sides[WM_BEFORE].elapsed, diff->sides[WM_AFTER].elapsed);
	wm_json_begin_object(json, "total");
	write_change(json, wm_diff_total(diff));
	wm_json_end_object(json);
}

static void write_functions(const struct wm_diff *diff, struct wm_json *json)
{
	wm_json_begin_array(json, "functions");
	wm_vec_each(label, &diff->tree.labels) {
		wm_json_begin_object(json, NULL);
		wm_json_string(json, "name", label->key.function);
		wm_json_string(json, "binary",
			       diff->objects.items[wm_table_id(&diff->tree.labels, label)]);
		wm_json_end_object(json);
	}
	wm_json_end_array(json);
	wm_json_begin_array(json, "changes");
	wm_vec_each(function, &diff->functions) {
		wm_json_begin_object(json, NULL);
		wm_json_u64(json, "func", function->label);
		wm_json_string(json, "caller", diff->by_total ? NULL : function->caller);
		write_change(json, wm_diff_function(diff, function));
		wm_json_end_object(json);
	}
	wm_json_end_array(json);
}

static void write_spans(const struct wm_diff *diff, struct wm_json *json)
{
	wm_json_begin_array(json, "spanChanges");
	wm_vec_each(span, &diff->spans) {
		wm_json_begin_object(json, NULL);
		wm_json_string(json, "name", span->name);
		write_change(json, span->mean);
		write_pair(json, "p99", span->p99[WM_BEFORE], span->p99[WM_AFTER]);
		write_pair(json, "count", span->durations[WM_BEFORE].count,
			   span->durations[WM_AFTER].count);
		wm_json_end_object(json);
	}
	wm_json_end_array(json);
}

/* The tree's one context is the page's root. */
static void write_calls(const struct wm_diff *diff, struct wm_page *page)
{
	struct wm_page_table table = { { { "caller", true },
					 { "func" },
					 { "selfBefore" },
					 { "selfAfter" },
					 { "before" },
					 { "after" },
					 { "margin" },
					 { "isReal" },
					 { "evidence" } } };

	for (uint32_t node = WM_TREE_ROOT + 1; node < diff->tree.nodes.count; node++) {
		struct wm_call_change call = wm_diff_call(diff, node);
		int64_t row[] = {
			(int64_t)wm_node_caller(&diff->tree, node) - 1,
			wm_node_label_id(&diff->tree, node),
			wm_page_bounded(wm_diff_node_self(diff, WM_BEFORE, node).period),
			wm_page_bounded(wm_diff_node_self(diff, WM_AFTER, node).period),
			whole(call.change.values[WM_BEFORE]),
			whole(call.change.values[WM_AFTER]),
			whole(call.change.margin),
			wm_change_is_real(&call.change),
			call.evidence,
		};

		wm_page_add_row(&table, row);
	}
	wm_page_add_table(page, "calls", &table);
}

int wm_html_write_diff(const struct wm_diff *diff, struct wm_out *out)
{
	WM_CLEANUP(wm_page_free)
	struct wm_page page = { diff->sides[WM_AFTER].profile, .text = WM_OUT_MEMORY,
				.columns = WM_OUT_MEMORY };
	WM_AUTO_OUT struct wm_out title = WM_OUT_MEMORY;
	struct wm_json *json = &page.json;

	json->out = &page.text;
	wm_out_printf(&title, "%s → %s", name_of(diff, WM_BEFORE), name_of(diff, WM_AFTER));
	wm_json_begin_object(json, NULL);
	wm_json_string(json, "title", wm_out_string(&title));
	write_totals(diff, json);
	write_functions(diff, json);
	write_spans(diff, json);
	write_calls(diff, &page);
	wm_page_write_warnings(&page);
	wm_json_end_object(json);
	return title.error ?: wm_page_write_document(&page, wm_out_string(&title), out);
}

/* A diff as JSON and CSV. */
#include <math.h>

#include "analysis/diff/output.h"
#include "base/text/escape.h"
#include "base/text/json.h"

static const char *const side_names[WM_DIFF_SIDES] = { "before", "after" };

static void write_whole(struct wm_json *json, const char *key, double value)
{
	if (fabs(value) < 0x1p63)
		wm_json_i64(json, key, llround(value));
	else
		wm_json_double(json, key, value);
}

static void write_change(struct wm_json *json, struct wm_change change, bool of_span)
{
	write_whole(json, of_span ? "change_ns" : "change", wm_change_amount(&change));
	write_whole(json, of_span ? "margin_ns" : "margin", change.margin);
	wm_json_bool(json, "significant", wm_change_is_real(&change));
}

static void write_function(const struct wm_diff *diff, const struct wm_function_change *function,
			   struct wm_json *json)
{
	wm_json_begin_object(json, NULL);
	wm_json_string(json, "symbol", function->name);
	wm_json_string(json, "dso", function->object);
	wm_json_string(json, "caller", function->caller);
	for (int side = 0; side < WM_DIFF_SIDES; side++) {
		wm_json_begin_object(json, side_names[side]);
		wm_json_u64(json, "samples", function->self[side].samples);
		wm_json_u64(json, "period", function->self[side].period);
		wm_json_u64(json, "total_samples", function->total[side].samples);
		wm_json_u64(json, "total_period", function->total[side].period);
		wm_json_end_object(json);
	}
	write_change(json, wm_diff_function(diff, function), false);
	wm_json_end_object(json);
}

static void write_span(const struct wm_span_change *span, struct wm_json *json)
{
	wm_json_begin_object(json, NULL);
	wm_json_string(json, "name", span->name);
	for (int side = 0; side < WM_DIFF_SIDES; side++) {
		wm_json_begin_object(json, side_names[side]);
		wm_json_u64(json, "count", span->durations[side].count);
		write_whole(json, "mean_ns", span->durations[side].mean);
		wm_json_u64(json, "p50_ns", span->p50[side]);
		wm_json_u64(json, "p99_ns", span->p99[side]);
		wm_json_end_object(json);
	}
	write_change(json, span->mean, true);
	wm_json_end_object(json);
}

void wm_diff_write_json(const struct wm_diff *diff, struct wm_out *out)
{
	struct wm_json json = { out };

	wm_json_begin_object(&json, NULL);
	wm_json_string(&json, "event", diff->event_name);
	wm_json_string(&json, "unit", wm_unit_name(diff->unit));
	for (int side = 0; side < WM_DIFF_SIDES; side++) {
		wm_json_begin_object(&json, side_names[side]);
		wm_json_u64(&json, "samples", diff->sides[side].total.samples);
		wm_json_u64(&json, "period", diff->sides[side].total.period);
		wm_json_u64_if(&json, "elapsed_ns", diff->sides[side].elapsed,
			       diff->sides[side].elapsed);
		wm_json_u64(&json, "lost",
			    wm_reader_totals(wm_profile_reader(diff->sides[side].profile))->lost);
		wm_json_end_object(&json);
	}
	write_change(&json, wm_diff_total(diff), false);
	wm_json_begin_array(&json, "functions");
	wm_vec_each(function, &diff->functions)
		write_function(diff, function, &json);
	wm_json_end_array(&json);
	wm_json_begin_array(&json, "spans");
	wm_vec_each(span, &diff->spans)
		write_span(span, &json);
	wm_json_end_array(&json);
	wm_json_end_object(&json);
}

/* The difference is left to the reader: a cell that begins with a minus looks like a formula. */
static void write_row(const char *kind, const char *object, const char *name,
		      struct wm_change change, struct wm_out *out)
{
	wm_out_printf(out, "%s,", kind);
	wm_out_csv(out, object);
	wm_out_char(out, ',');
	wm_out_csv(out, name);
	wm_out_printf(out, ",%.0f,%.0f,", change.values[WM_BEFORE], change.values[WM_AFTER]);
	if (isfinite(change.margin))
		wm_out_printf(out, "%.0f", change.margin);
	wm_out_text(out, wm_change_is_real(&change) ? ",true\n" : ",false\n");
}

void wm_diff_write_csv(const struct wm_diff *diff, struct wm_out *out)
{
	wm_out_text(out, "kind,dso,name,before,after,margin,significant\n");
	if (diff->event_name)
		write_row("total", "", diff->event_name, wm_diff_total(diff), out);
	wm_vec_each(function, &diff->functions)
		write_row("function", function->object, function->name,
			  wm_diff_function(diff, function), out);
	wm_vec_each(span, &diff->spans)
		write_row("span", "", span->name, span->mean, out);
}

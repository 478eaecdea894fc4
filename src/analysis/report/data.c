/* A report for programs: JSON and CSV. */
#include <inttypes.h>

#include "analysis/activity_output.h"
#include "analysis/report/report.h"
#include "base/text/escape.h"
#include "base/text/json.h"

static void write_json_row(const struct wm_report *report, const struct wm_row *row,
			   struct wm_json *json, struct wm_out *scratch)
{
	const struct wm_sort *sort = &report->options.sort;

	wm_json_begin_object(json, NULL);
	if (report->options.shape != WM_REPORT_FLAT)
		wm_json_u64(json, "depth", row->depth);
	for (size_t i = 0; i < sort->count; i++) {
		struct wm_key_value value = wm_report_value(report, row, sort->keys[i], scratch);

		if (value.text || !value.present)
			wm_json_string(json, wm_key_name(sort->keys[i]), value.text);
		else
			wm_json_i64(json, wm_key_name(sort->keys[i]), value.number);
	}
	wm_json_u64(json, "samples", row->self.samples);
	wm_json_u64(json, "period", row->self.period);
	wm_json_u64(json, "total_samples", row->total.samples);
	wm_json_u64(json, "total_period", row->total.period);
	wm_json_end_object(json);
}

void wm_report_write_json(const struct wm_report *report, struct wm_out *out)
{
	WM_AUTO_OUT struct wm_out scratch = WM_OUT_MEMORY;
	struct wm_json json = { out };

	wm_json_begin_object(&json, NULL);
	wm_json_u64(&json, "lost", wm_reader_totals(wm_profile_reader(report->profile))->lost);
	wm_json_begin_array(&json, "events");
	wm_vec_each(event, &report->events) {
		if (!event->event)
			continue;
		wm_json_begin_object(&json, NULL);
		wm_json_string(&json, "name", event->event->name);
		wm_json_string(&json, "unit", wm_unit_name(wm_attr_unit(&event->event->attr)));
		wm_json_u64(&json, "samples", event->total.samples);
		wm_json_u64(&json, "period", event->total.period);
		wm_json_u64(&json, "truncated_samples", event->cut_samples);
		if (wm_op_kind_of(&event->event->attr))
			wm_write_op_json(wm_profile_op_totals(report->profile),
					 wm_op_kind_of(&event->event->attr), &json);
		wm_json_begin_array(&json, "rows");
		wm_vec_each(row, &event->rows)
			write_json_row(report, row, &json, &scratch);
		wm_json_end_array(&json);
		wm_json_end_object(&json);
	}
	wm_json_end_array(&json);
	wm_json_end_object(&json);
	if (scratch.error)
		out->error = scratch.error;
}

static void write_csv_row(const struct wm_report *report, const struct wm_row *row,
			  struct wm_out *out, struct wm_out *scratch)
{
	const struct wm_sort *sort = &report->options.sort;

	if (report->options.shape != WM_REPORT_FLAT)
		wm_out_printf(out, ",%u", row->depth);
	for (size_t i = 0; i < sort->count; i++) {
		struct wm_key_value value = wm_report_value(report, row, sort->keys[i], scratch);

		wm_out_char(out, ',');
		if (value.text)
			wm_out_csv(out, value.text);
		else if (value.present)
			wm_out_printf(out, "%" PRId64, value.number);
	}
	wm_out_printf(out, ",%" PRIu64 ",%" PRIu64 ",%" PRIu64 ",%" PRIu64 "\n", row->self.samples,
		      row->self.period, row->total.samples, row->total.period);
}

void wm_report_write_csv(const struct wm_report *report, struct wm_out *out)
{
	WM_AUTO_OUT struct wm_out scratch = WM_OUT_MEMORY;

	wm_out_text(out, report->options.shape == WM_REPORT_FLAT ? "event" : "event,depth");
	for (size_t i = 0; i < report->options.sort.count; i++)
		wm_out_printf(out, ",%s", wm_key_name(report->options.sort.keys[i]));
	wm_out_text(out, ",samples,period,total_samples,total_period\n");
	wm_vec_each(event, &report->events) {
		wm_vec_each(row, &event->rows) {
			wm_out_csv(out, event->event->name);
			write_csv_row(report, row, out, &scratch);
		}
	}
	if (scratch.error)
		out->error = scratch.error;
}

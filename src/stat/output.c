#include "stat/output.h"

#include <inttypes.h>
#include <math.h>

#include "base/text/escape.h"

static double mean_of(const struct wm_stat_row *row)
{
	return row->moments.count ? row->moments.mean : NAN;
}

static const char *status_of(const struct wm_stat_row *row)
{
	return !row->supported       ? "unsupported"
	       : !row->moments.count ? "not counted"
	       : row->scaled         ? "scaled"
				     : "exact";
}

static bool has_counter(const struct wm_stat_output *output, size_t index,
			const struct wm_stat_row *row)
{
	return index < output->events->count && row->supported;
}

static void json_difference(struct wm_json *json, struct wm_difference difference)
{
	wm_json_begin_object(json, "difference");
	wm_json_double(json, "change", difference.change);
	wm_json_double(json, "margin", difference.margin);
	wm_json_double(json, "p", difference.p);
	wm_json_bool(json, "significant", difference.significant);
	wm_json_end_object(json);
}

static void json_rows(struct wm_stat_output *output, const struct wm_stat_table *table,
		      const struct wm_stat_row *baseline)
{
	size_t count = wm_stat_row_count(output->events);
	struct wm_json *json = &output->json;

	wm_json_begin_array(json, "events");
	for (size_t i = 0; i < count; i++) {
		const struct wm_stat_row *row = &table->rows[i];

		if (!row->shown)
			continue;
		wm_json_begin_object(json, NULL);
		wm_json_string(json, "name", row->name);
		wm_json_string(json, "status", status_of(row));
		wm_json_double(json, "value", mean_of(row));
		wm_json_string(json, "unit", row->unit[0] ? row->unit : NULL);
		wm_json_u64_if(json, "enabled_ns", has_counter(output, i, row),
			       row->total.enabled_ns);
		wm_json_u64_if(json, "running_ns", has_counter(output, i, row),
			       row->total.running_ns);
		wm_json_double(json, "ratio", row->ratio_unit ? row->ratio : NAN);
		wm_json_string(json, "ratio_unit", row->ratio_unit);
		if (table->series->runs > 1) {
			wm_json_double(json, "deviation", wm_moments_deviation(&row->moments));
			wm_json_begin_array(json, "values");
			for (size_t run = 0; run < table->series->runs; run++)
				wm_json_double(json, NULL,
					       table->series->values.items[run * count + i].value);
			wm_json_end_array(json);
		}
		if (baseline)
			json_difference(json,
					wm_moments_compare(&baseline[i].moments, &row->moments));
		wm_json_end_object(json);
	}
	wm_json_end_array(json);
}

static void json_begin(struct wm_stat_output *output, bool with_intervals)
{
	if (output->begun)
		return;
	output->json = (struct wm_json){ output->out };
	wm_json_begin_object(&output->json, NULL);
	if (with_intervals)
		wm_json_begin_array(&output->json, "intervals");
}

static void json_interval(struct wm_stat_output *output, const struct wm_stat_table *table,
			  uint64_t time)
{
	json_begin(output, true);
	wm_json_begin_object(&output->json, NULL);
	wm_json_u64(&output->json, "time_ns", time);
	json_rows(output, table, NULL);
	wm_json_end_object(&output->json);
}

static void json_totals(struct wm_stat_output *output, const struct wm_stat_table *tables,
			size_t count)
{
	struct wm_json *json = &output->json;

	if (output->begun)
		wm_json_end_array(json);
	json_begin(output, false);
	wm_json_begin_array(json, "targets");
	for (size_t i = 0; i < count; i++) {
		wm_json_begin_object(json, NULL);
		wm_json_string(json, "name", tables[i].series->label);
		wm_json_u64(json, "runs", tables[i].series->runs);
		wm_json_i64(json, "exit_status", tables[i].series->status);
		json_rows(output, &tables[i], i ? tables[0].rows : NULL);
		wm_json_end_object(json);
	}
	wm_json_end_array(json);
	wm_json_end_object(json);
}

static void csv_number(struct wm_out *out, double value)
{
	if (isfinite(value))
		wm_out_printf(out, "%.15g", value);
	wm_out_char(out, ',');
}

static void csv_text(struct wm_out *out, const char *text)
{
	wm_out_csv(out, text ?: "");
	wm_out_char(out, ',');
}

/* time is NaN for totals. */
static void csv_rows(struct wm_stat_output *output, const struct wm_stat_table *table,
		     const struct wm_stat_row *baseline, double time)
{
	struct wm_out *out = output->out;

	if (!output->begun)
		wm_out_text(out, "target,time_ns,event,status,value,unit,deviation,runs,enabled_ns,"
				 "running_ns,ratio,ratio_unit,change,margin,p,significant\n");
	output->begun = true;
	for (size_t i = 0; i < wm_stat_row_count(output->events); i++) {
		const struct wm_stat_row *row = &table->rows[i];
		struct wm_difference difference = wm_moments_compare(
			baseline ? &baseline[i].moments : &(struct wm_moments){}, &row->moments);

		if (!row->shown)
			continue;
		csv_text(out, table->series->label);
		csv_number(out, time);
		csv_text(out, row->name);
		csv_text(out, status_of(row));
		csv_number(out, mean_of(row));
		csv_text(out, row->unit);
		csv_number(out, wm_moments_deviation(&row->moments));
		wm_out_printf(out, "%zu,", row->moments.count);
		if (has_counter(output, i, row))
			wm_out_printf(out, "%" PRIu64 ",%" PRIu64 ",", row->total.enabled_ns,
				      row->total.running_ns);
		else
			wm_out_text(out, ",,");
		csv_number(out, row->ratio_unit ? row->ratio : NAN);
		csv_text(out, row->ratio_unit);
		csv_number(out, difference.change);
		csv_number(out, difference.margin);
		csv_number(out, difference.p);
		wm_out_text(out, isnan(difference.p)      ? "\n"
				 : difference.significant ? "true\n"
							  : "false\n");
	}
}

int wm_stat_write_interval(struct wm_stat_output *output, const struct wm_stat_series *interval,
			   uint64_t time)
{
	WM_AUTO_FREE struct wm_stat_row *rows = wm_stat_summarise(interval, output->events);
	struct wm_stat_table table = { interval, rows };

	if (!rows)
		return -ENOMEM;
	if (wm_stat_is_like_perf(&output->perf))
		wm_stat_perf_rows(output, &table, time);
	else if (output->format == WM_FORMAT_TEXT)
		wm_stat_text_interval(output, rows, time);
	else if (output->format == WM_FORMAT_JSON)
		json_interval(output, &table, time);
	else
		csv_rows(output, &table, NULL, (double)time);
	output->begun = true;
	return wm_out_flush(output->out);
}

static void write_tables(struct wm_stat_output *output, const struct wm_stat_table *tables,
			 size_t count)
{
	if (wm_stat_is_like_perf(&output->perf)) {
		if (!output->begun || output->perf.summary)
			wm_stat_perf_rows(output, tables, 0);
	} else if (output->format == WM_FORMAT_TEXT) {
		wm_stat_text_totals(output, tables, count);
	} else if (output->format == WM_FORMAT_JSON) {
		json_totals(output, tables, count);
	} else {
		for (size_t i = 0; i < count; i++)
			csv_rows(output, &tables[i], i ? tables[0].rows : NULL, NAN);
	}
}

int wm_stat_write_totals(struct wm_stat_output *output, const struct wm_stat_series *series,
			 size_t count)
{
	WM_AUTO_FREE struct wm_stat_table *tables = calloc(count, sizeof(*tables));
	size_t made = 0;

	while (tables && made < count &&
	       (tables[made].rows = wm_stat_summarise(&series[made], output->events))) {
		tables[made].series = &series[made];
		made++;
	}
	if (made == count)
		write_tables(output, tables, count);
	for (size_t i = 0; i < made; i++)
		free(tables[i].rows);
	return made == count ? 0 : -ENOMEM;
}

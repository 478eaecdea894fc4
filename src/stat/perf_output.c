/* Counts in the columns of perf stat -x, and under the keys of perf stat -j. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "base/strings.h"
#include "base/text/escape.h"
#include "base/text/units.h"
#include "stat/output.h"

const char *const wm_stat_perf_time_names[WM_STAT_TIMES] = { "duration_time", "user_time",
							     "system_time" };

/* What both layouts say of one event. */
struct figures {
	char value[64];
	const char *unit;
	double error;     /* of the mean, as a percentage of it */
	uint64_t runtime; /* of one run */
	double running;   /* percentage */
	double metric;
	const char *metric_unit; /* "" without a metric */
};

static void choose_metric(const struct wm_stat_row *row, struct figures *figures)
{
	static const char *const rates[] = { "/sec", "K/sec", "M/sec", "G/sec" };
	static const char *const units[][2] = {
		{ "CPUs", "CPUs utilized" },
		{ "per cycle", "insn per cycle" },
		{ "% of branches", "of all branches" },
		{ "% of references", "of all cache refs" },
	};

	figures->metric = row->ratio_unit ? row->ratio : 0;
	figures->metric_unit = row->ratio_unit ?: "";
	for (size_t i = 0; i < WM_COUNT(units); i++)
		if (strcmp(figures->metric_unit, units[i][0]) == 0)
			figures->metric_unit = units[i][1];
	if (!wm_ends_with(figures->metric_unit, " second"))
		return;

	size_t step = 0;

	for (; figures->metric > 1000 && step + 1 < WM_COUNT(rates); step++)
		figures->metric /= 1000;
	figures->metric_unit = rates[step];
}

static struct figures figures_of(const struct wm_stat_row *row, size_t runs, bool as_json)
{
	const struct wm_moments *moments = &row->moments;
	bool is_clock = strcmp(row->unit, "ns") == 0 && !wm_ends_with(row->name, "_time");
	double error =
		100 * wm_moments_deviation(moments) / sqrt((double)moments->count) / moments->mean;
	struct figures figures = {
		.unit = is_clock ? "msec" : row->unit,
		.error = isfinite(error) ? error : 0,
		.runtime = row->total.running_ns / WM_MAX(runs, 1U),
		.running = row->total.enabled_ns
				   ? wm_percent(row->total.running_ns, row->total.enabled_ns)
				   : 100,
	};
	int decimals = figures.unit[0] && strcmp(figures.unit, "ns") != 0 ? 2 : 0;

	if (moments->count)
		snprintf(figures.value, sizeof(figures.value), "%.*f", as_json ? 6 : decimals,
			 moments->mean / (is_clock ? WM_MS : 1));
	else
		strcpy(figures.value, row->supported ? "<not counted>" : "<not supported>");
	choose_metric(row, &figures);
	return figures;
}

static void write_columns(const struct wm_stat_output *output, const struct wm_stat_row *row,
			  size_t runs, uint64_t time)
{
	struct figures figures = figures_of(row, runs, false);
	const char *gap = output->perf.separator;
	struct wm_out *out = output->out;

	if (time)
		wm_out_printf(out, "%6" PRIu64 ".%09" PRIu64 "%s", time / WM_SECOND,
			      time % WM_SECOND, gap);
	else if (output->begun)
		wm_out_printf(out, "%16s%s", "summary", gap);
	wm_out_printf(out, "%s%s%s%s", figures.value, gap, figures.unit, gap);
	wm_out_plain(out, row->name);
	if (output->perf.cgroup) {
		wm_out_text(out, gap);
		wm_out_plain(out, output->perf.cgroup);
	}
	if (runs > 1)
		wm_out_printf(out, "%s%.2f%%", gap, figures.error);
	wm_out_printf(out, "%s%" PRIu64 "%s%.2f%s", gap, figures.runtime, gap, figures.running,
		      gap);
	if (figures.metric_unit[0])
		wm_out_printf(out, "%.3f", figures.metric);
	wm_out_printf(out, "%s%s\n", gap, figures.metric_unit);
}

static void write_string(struct wm_out *out, const char *key, const char *text)
{
	wm_out_printf(out, "\"%s\" : ", key);
	wm_out_json(out, text);
}

static void write_object(const struct wm_stat_output *output, const struct wm_stat_row *row,
			 size_t runs, uint64_t time)
{
	struct figures figures = figures_of(row, runs, true);
	struct wm_out *out = output->out;

	wm_out_char(out, '{');
	if (time)
		wm_out_printf(out, "\"interval\" : %" PRIu64 ".%09" PRIu64 ", ", time / WM_SECOND,
			      time % WM_SECOND);
	wm_out_printf(out, "\"counter-value\" : \"%s\", ", figures.value);
	write_string(out, "unit", figures.unit);
	wm_out_text(out, ", ");
	write_string(out, "event", row->name);
	if (output->perf.cgroup) {
		wm_out_text(out, ", ");
		write_string(out, "cgroup", output->perf.cgroup);
	}
	if (runs > 1)
		wm_out_printf(out, ", \"variance\" : %.2f", figures.error);
	wm_out_printf(out,
		      ", \"event-runtime\" : %" PRIu64 ", \"pcnt-running\" : %.2f, "
		      "\"metric-value\" : %f, \"metric-unit\" : \"%s\"}\n",
		      figures.runtime, figures.running, figures.metric, figures.metric_unit);
}

void wm_stat_perf_rows(const struct wm_stat_output *output, const struct wm_stat_table *table,
		       uint64_t time)
{
	size_t events = output->events->count;

	for (size_t i = output->perf.only_times; i < events + WM_STAT_TIMES; i++) {
		struct wm_stat_row row = table->rows[i];

		if (i >= events && !(output->perf.times & 1U << (i - events)))
			continue;
		if (i >= events)
			row.name = wm_stat_perf_time_names[i - events];
		if (output->perf.json)
			write_object(output, &row, table->series->runs, time);
		else
			write_columns(output, &row, table->series->runs, time);
	}
}

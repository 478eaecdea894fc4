#include <math.h>
#include <stdio.h>

#include "base/text/escape.h"
#include "base/text/units.h"
#include "stat/output.h"

struct phrase {
	char text[96];
};

/* Three digits of a small number, and all whole digits of a large one. */
static struct wm_short_text number_text(double value)
{
	struct wm_short_text text;

	if (value >= 99.95 || value == round(value))
		return wm_count_text((uint64_t)WM_MIN(round(value), 1.8e19));
	snprintf(text.text, sizeof(text.text), "%.*f", value < 9.995 ? 2 : 1, value);
	return text;
}

/* A tilde marks an estimate. */
static struct phrase value_of(const struct wm_stat_row *row)
{
	const char *mark = row->scaled ? "~" : "";
	struct phrase phrase;

	if (!row->moments.count)
		snprintf(phrase.text, sizeof(phrase.text), "%s",
			 row->supported ? "not counted" : "unsupported");
	else if (strcmp(row->unit, "ns") == 0)
		snprintf(phrase.text, sizeof(phrase.text), "%s%s", mark,
			 wm_duration_text((uint64_t)row->moments.mean).text);
	else
		snprintf(phrase.text, sizeof(phrase.text), "%s%s%s%s", mark,
			 number_text(row->moments.mean).text, row->unit[0] ? " " : "", row->unit);
	return phrase;
}

static struct phrase remark_on(const struct wm_stat_row *row)
{
	struct phrase phrase = {};
	int used = 0;

	if (row->ratio_unit)
		used = snprintf(phrase.text, sizeof(phrase.text), "%s%s%s",
				number_text(row->ratio).text, row->ratio_unit[0] == '%' ? "" : " ",
				row->ratio_unit);
	if (row->scaled)
		snprintf(phrase.text + used, sizeof(phrase.text) - (size_t)used,
			 "%s(scaled up from %.1f%% of the time)", used ? "  " : "",
			 wm_percent(row->total.running_ns, row->total.enabled_ns));
	return phrase;
}

void wm_stat_text_interval(struct wm_stat_output *output, const struct wm_stat_row *rows,
			   uint64_t time)
{
	struct wm_out *out = output->out;
	size_t count = output->events->count, width = strlen("Event");

	for (size_t i = 0; i < count; i++)
		width = WM_MAX(width, rows[i].shown ? wm_plain_width(rows[i].name) : 0);
	if (!output->begun)
		wm_out_printf(out, "%10s  %18s  %-*s  Ratio\n", "Time", "Value", (int)width,
			      "Event");
	for (const struct wm_stat_row *row = rows; row < rows + count; row++) {
		if (!row->supported)
			continue;
		wm_out_printf(out, "%10.3f  %18s  ", (double)time / WM_SECOND, value_of(row).text);
		wm_out_plain(out, row->name);
		wm_out_repeat(out, ' ', width - wm_plain_width(row->name));
		wm_out_printf(out, "  %s\n", remark_on(row).text);
	}
}

static void add_value(struct wm_grid *grid, const struct wm_stat_row *row, bool with_spread)
{
	double deviation = wm_moments_deviation(&row->moments);

	wm_grid_copy(grid, value_of(row).text);
	if (with_spread && row->moments.mean > 0 && !isnan(deviation))
		wm_grid_printf(grid, "%.1f%%", 100 * deviation / row->moments.mean);
	else if (with_spread)
		wm_grid_text(grid, "");
}

static void write_single(const struct wm_stat_table *table, size_t count, struct wm_grid *grid)
{
	bool repeated = table->series->runs > 1;

	wm_grid_column(grid, repeated ? "Mean" : "Value", WM_COLUMN_NUMBER);
	if (repeated)
		wm_grid_column(grid, "Spread", WM_COLUMN_NUMBER);
	wm_grid_column(grid, "Event", WM_COLUMN_WORD);
	wm_grid_column(grid, "Ratio", WM_COLUMN_WORD);
	for (const struct wm_stat_row *row = table->rows; row < table->rows + count; row++) {
		if (!row->shown)
			continue;
		add_value(grid, row, repeated);
		wm_grid_text(grid, row->name);
		wm_grid_copy(grid, remark_on(row).text);
	}
}

static const char *verdict_on(struct wm_difference difference)
{
	if (isnan(difference.p))
		return "";
	if (difference.significant)
		return difference.change > 0 ? "MORE" : "LESS";
	return difference.change == 0 && difference.margin == 0 ? "equal" : "unclear";
}

static void add_change(struct wm_grid *grid, const struct wm_stat_row *before,
		       const struct wm_stat_row *after)
{
	struct wm_difference difference = wm_moments_compare(&before->moments, &after->moments);
	double percent = 100 / before->moments.mean;

	if (isnan(difference.change) || before->moments.mean <= 0)
		wm_grid_text(grid, "");
	else if (isnan(difference.margin))
		wm_grid_printf(grid, "%+.1f%%", difference.change * percent);
	else
		wm_grid_printf(grid, "%+.1f%% ±%.1f", difference.change * percent,
			       difference.margin * percent);
	wm_grid_text(grid, verdict_on(difference));
}

static void write_side_by_side(const struct wm_stat_table *tables, size_t table_count, size_t count,
			       struct wm_grid *grid)
{
	wm_grid_column(grid, "Event", WM_COLUMN_WORD);
	for (size_t i = 0; i < table_count; i++) {
		wm_grid_column(grid, wm_arena_printf(&grid->arena, "Mean %c", 'A' + (int)i),
			       WM_COLUMN_NUMBER);
		wm_grid_column(grid, "Spread", WM_COLUMN_NUMBER);
		if (i) {
			wm_grid_column(grid, "Change", WM_COLUMN_NUMBER);
			wm_grid_column(grid, "Verdict", WM_COLUMN_WORD);
		}
	}
	for (size_t row = 0; row < count; row++) {
		if (!tables[0].rows[row].shown)
			continue;
		wm_grid_text(grid, tables[0].rows[row].name);
		for (size_t i = 0; i < table_count; i++) {
			add_value(grid, &tables[i].rows[row], true);
			if (i)
				add_change(grid, &tables[0].rows[row], &tables[i].rows[row]);
		}
	}
}

void wm_stat_text_totals(struct wm_stat_output *output, const struct wm_stat_table *tables,
			 size_t count)
{
	WM_CLEANUP(wm_grid_free) struct wm_grid grid = {};
	size_t rows = wm_stat_row_count(output->events);
	struct wm_out *out = output->out;
	bool any_scaled = false;

	if (output->begun)
		wm_out_char(out, '\n');
	for (size_t i = 0; i < count; i++) {
		if (count > 1)
			wm_out_printf(out, "%c: ", 'A' + (int)i);
		wm_out_plain(out, tables[i].series->label);
		if (tables[i].series->runs > 1)
			wm_out_printf(out, "  (%zu runs)", tables[i].series->runs);
		wm_out_char(out, '\n');
		for (size_t row = 0; row < rows; row++)
			any_scaled |= tables[i].rows[row].scaled;
	}
	wm_out_char(out, '\n');
	if (count > 1)
		write_side_by_side(tables, count, rows, &grid);
	else
		write_single(tables, rows, &grid);
	wm_grid_print(&grid, 0, out);
	if (tables[0].series->runs > 1)
		wm_out_printf(out, "\nSpread is the standard deviation.%s\n",
			      count > 1 ? " Change is from A, with its 99% confidence interval."
					: "");
	if (any_scaled && count > 1)
		wm_out_text(out, "~ marks an estimate: the event had a counter for only part of "
				 "the time.\n");
}

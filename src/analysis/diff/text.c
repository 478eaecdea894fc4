/* A diff for people. */
#include <math.h>

#include "analysis/diff/output.h"
#include "base/text/escape.h"
#include "base/text/grid.h"

#define NOTABLE_SHARE 0.1

struct wm_short_text wm_amount_text(double amount, enum wm_unit unit)
{
	uint64_t whole = (uint64_t)fmin(round(fabs(amount)), nextafter(0x1p64, 0));

	if (!whole || unit == WM_UNIT_TIMES)
		return wm_count_text(whole);
	return unit == WM_UNIT_BYTES ? wm_size_text(whole) : wm_duration_text(whole);
}

static const char *sign_of(double amount)
{
	if (fabs(amount) < 0.5)
		return "";
	return amount > 0 ? "+" : "-";
}

static void write_verdict(const struct wm_change *change, struct wm_out *out)
{
	if (!wm_change_is_real(change))
		wm_out_text(out, isinf(change->margin) ? "too few" : "within error");
	else if (change->values[WM_BEFORE] == 0)
		wm_out_text(out, "new");
	else if (change->values[WM_AFTER] == 0)
		wm_out_text(out, "gone");
	else
		wm_out_printf(out, "%+.1f%%",
			      100 * wm_change_amount(change) / change->values[WM_BEFORE]);
}

const char *wm_change_text(const struct wm_change *change, enum wm_unit unit,
			   struct wm_out *scratch)
{
	double amount = wm_change_amount(change);

	scratch->size = 0;
	wm_out_printf(scratch, "%s%s ± %s (", sign_of(amount), wm_amount_text(amount, unit).text,
		      wm_amount_text(change->margin, unit).text);
	write_verdict(change, scratch);
	wm_out_char(scratch, ')');
	return wm_out_string(scratch);
}

static void add_change_columns(struct wm_grid *grid, const char *before, const char *after)
{
	const char *titles[] = { before, after, "Change", "Error", "" };

	for (size_t i = 0; i < WM_COUNT(titles); i++)
		wm_grid_column(grid, titles[i], WM_COLUMN_NUMBER);
}

static void add_change(struct wm_grid *grid, struct wm_change change, enum wm_unit unit)
{
	WM_AUTO_OUT struct wm_out verdict = WM_OUT_MEMORY;
	double amount = wm_change_amount(&change);

	for (int side = 0; side < WM_DIFF_SIDES; side++)
		wm_grid_copy(grid, change.values[side] == 0
					   ? "-"
					   : wm_amount_text(change.values[side], unit).text);
	wm_grid_printf(grid, "%s%s", sign_of(amount), wm_amount_text(amount, unit).text);
	if (isinf(change.margin))
		wm_grid_text(grid, "-");
	else
		wm_grid_printf(grid, "±%s", wm_amount_text(change.margin, unit).text);
	write_verdict(&change, &verdict);
	wm_grid_copy_out(grid, &verdict);
}

static void write_elapsed(const struct wm_diff *diff, struct wm_out *out)
{
	uint64_t before = diff->sides[WM_BEFORE].elapsed, after = diff->sides[WM_AFTER].elapsed;
	struct wm_change total = wm_diff_total(diff);
	double change = (double)after - (double)before;

	if (!before || !after)
		return;
	wm_out_printf(out, "Elapsed %s → %s (%+.1f%%)", wm_duration_text(before).text,
		      wm_duration_text(after).text, 100 * change / (double)before);
	if (!wm_diff_measure(diff) && diff->unit == WM_UNIT_NANOSECONDS &&
	    fabs(change) > NOTABLE_SHARE * (double)before &&
	    wm_change_amount(&total) / change < 0.5)
		wm_out_text(out, ", which CPU time does not explain: see --measure wall");
	wm_out_char(out, '\n');
}

static void write_heading(const struct wm_diff *diff, struct wm_out *out)
{
	WM_AUTO_OUT struct wm_out scratch = WM_OUT_MEMORY;
	struct wm_change total = wm_diff_total(diff);

	for (int i = 0; i < WM_DIFF_SIDES; i++) {
		const struct wm_diff_side *side = &diff->sides[i];

		wm_out_text(out, i == WM_BEFORE ? "Before  " : "After   ");
		wm_out_plain(out, wm_reader_name(wm_profile_reader(side->profile)));
		wm_out_printf(out, ": %s of ", wm_amount_text(total.values[i], diff->unit).text);
		wm_out_plain(out, diff->event_name);
		if (!wm_diff_measure(diff))
			wm_out_printf(out, " in %s sample%s",
				      wm_count_text(side->total.samples).text,
				      wm_plural(side->total.samples));
		if (diff->by_total && side->cut_samples)
			wm_out_printf(out, ", %.1f%% with cut stacks",
				      wm_percent(side->cut_samples, side->total.samples));
		wm_out_char(out, '\n');
	}
	wm_out_printf(out, "Change  %s\n", wm_change_text(&total, diff->unit, &scratch));
	write_elapsed(diff, out);
	wm_out_char(out, '\n');
	out->error = out->error ?: scratch.error;
}

static void write_functions(const struct wm_diff *diff, size_t width, size_t limit,
			    struct wm_out *out)
{
	WM_CLEANUP(wm_grid_free) struct wm_grid grid = {};
	size_t shown = limit ? WM_MIN(limit, diff->functions.count) : diff->functions.count;
	size_t hidden_changes = 0;

	add_change_columns(&grid, diff->by_total ? "Total before" : "Self before", "After");
	wm_grid_column(&grid, "Object", WM_COLUMN_NAME);
	wm_grid_column(&grid, "Function", WM_COLUMN_NAME);
	for (size_t i = 0; i < diff->functions.count; i++) {
		const struct wm_function_change *function = &diff->functions.items[i];
		struct wm_change change = wm_diff_function(diff, function);

		if (i >= shown) {
			hidden_changes += wm_change_is_real(&change);
			continue;
		}
		add_change(&grid, change, diff->unit);
		wm_grid_text(&grid, function->object);
		if (function->caller && !diff->by_total)
			wm_grid_printf(&grid, "%s (most from %s)", function->name,
				       function->caller);
		else
			wm_grid_text(&grid, function->name);
	}
	wm_grid_print(&grid, width, out);
	if (shown < diff->functions.count)
		wm_out_printf(out, "... and %s more, %s beyond their error; --limit 0 shows all\n",
			      wm_count_text(diff->functions.count - shown).text,
			      hidden_changes ? wm_count_text(hidden_changes).text : "none");
}

static void write_spans(const struct wm_diff *diff, size_t width, struct wm_out *out)
{
	WM_CLEANUP(wm_grid_free) struct wm_grid grid = {};

	add_change_columns(&grid, "Mean before", "After");
	wm_grid_column(&grid, "p99", WM_COLUMN_NUMBER);
	wm_grid_column(&grid, "Count", WM_COLUMN_NUMBER);
	wm_grid_column(&grid, "Span", WM_COLUMN_NAME);
	wm_vec_each(span, &diff->spans) {
		add_change(&grid, span->mean, WM_UNIT_NANOSECONDS);
		wm_grid_printf(
			&grid, "%s → %s",
			wm_amount_text((double)span->p99[WM_BEFORE], WM_UNIT_NANOSECONDS).text,
			wm_amount_text((double)span->p99[WM_AFTER], WM_UNIT_NANOSECONDS).text);
		wm_grid_printf(&grid, "%s → %s",
			       wm_count_text(span->durations[WM_BEFORE].count).text,
			       wm_count_text(span->durations[WM_AFTER].count).text);
		wm_grid_text(&grid, span->name);
	}
	wm_grid_print(&grid, width, out);
}

void wm_diff_write_text(const struct wm_diff *diff, size_t width, size_t limit, struct wm_out *out)
{
	if (diff->event_name) {
		write_heading(diff, out);
		write_functions(diff, width, limit, out);
	}
	if (diff->event_name && diff->spans.count)
		wm_out_char(out, '\n');
	if (diff->spans.count)
		write_spans(diff, width, out);
}

/* Spans for people. */
#include <inttypes.h>

#include "analysis/spans/spans.h"
#include "base/text/escape.h"
#include "base/text/grid.h"
#include "base/text/units.h"

#define AUTO_GRID WM_CLEANUP(wm_grid_free)

enum { BAR_WIDTH = 30, MOST_BARS = 12, SHOWN_FRAMES = 12, DETAILED_NAMES = 10, LABELLED_ROWS = 30 };

static void add_columns(struct wm_grid *grid, const char *name, const char *const *numbers,
			const char *last)
{
	wm_grid_column(grid, name, WM_COLUMN_NAME);
	for (; *numbers; numbers++)
		wm_grid_column(grid, *numbers, WM_COLUMN_NUMBER);
	wm_grid_column(grid, last, WM_COLUMN_NAME);
}

static void begin_row(struct wm_grid *grid, const char *name, uint64_t count)
{
	wm_grid_text(grid, name);
	wm_grid_copy(grid, wm_count_text(count).text);
}

static void end_row(const struct wm_span_report *report, struct wm_grid *grid,
		    const wm_u32_vec *sites)
{
	const struct wm_site *site =
		wm_signposts_site(wm_profile_signposts(report->profile), sites->items[0]);

	if (!site->file[0])
		wm_grid_text(grid, "");
	else if (sites->count == 1)
		wm_grid_printf(grid, "%s:%u", wm_base_name(site->file), site->line);
	else
		wm_grid_printf(grid, "%s:%u and %zu more", wm_base_name(site->file), site->line,
			       sites->count - 1);
}

/* There can be as many labels as spans. */
static size_t shown_rows(const struct wm_span_summary *summary)
{
	return WM_MIN(summary->spans.count, summary->by_label ? LABELLED_ROWS : SIZE_MAX);
}

static void write_span_table(const struct wm_span_report *report, size_t width, struct wm_out *out)
{
	static const unsigned thousandths[] = { 500, 900, 990, 1000 };
	const struct wm_span_summary *summary = report->summary;
	AUTO_GRID struct wm_grid grid = {};

	add_columns(&grid, "Span",
		    (const char *[]){ "Count", "Total", "p50", "p90", "p99", "Max", NULL },
		    summary->by_label ? "Label" : "Site");
	for (size_t row = 0; row < shown_rows(summary); row++) {
		const struct wm_span_stats *stats = &summary->spans.items[row];
		bool any = stats->whole.count;

		begin_row(&grid, stats->key, stats->whole.count);
		wm_grid_copy(&grid, any ? wm_duration_text(stats->total).text : "-");
		for (size_t i = 0; i < WM_COUNT(thousandths); i++)
			wm_grid_copy(&grid, any ? wm_duration_text(
							  wm_span_percentile(stats, thousandths[i]))
							    .text
						: "-");
		if (summary->by_label)
			wm_grid_text(&grid, stats->label ?: "");
		else
			end_row(report, &grid, &stats->sites);
	}
	wm_grid_print(&grid, width, out);
	if (shown_rows(summary) < summary->spans.count)
		wm_out_printf(out, "and %s more, which --format csv lists\n",
			      wm_count_text(summary->spans.count - shown_rows(summary)).text);
}

/* Joins neighbouring buckets until the bars are few. One that is not empty always shows. */
static void write_histogram(const struct wm_span_stats *stats, struct wm_out *out)
{
	uint64_t counts[WM_LATENCY_BUCKETS], bars[MOST_BARS] = {}, longest = 1;
	size_t first = 0, last = WM_LATENCY_BUCKETS - 1;

	wm_span_histogram(stats, counts);
	while (!counts[first])
		first++;
	while (!counts[last])
		last--;

	size_t step = (last - first) / MOST_BARS + 1;

	for (size_t i = first; i <= last; i++) {
		bars[(i - first) / step] += counts[i];
		longest = WM_MAX(longest, bars[(i - first) / step]);
	}
	for (size_t bar = 0; first + bar * step <= last; bar++) {
		size_t length = (bars[bar] * BAR_WIDTH + longest - 1) / longest;

		wm_out_printf(out, "  from %9s %11s%s",
			      wm_duration_text(wm_latency_bucket_start(first + bar * step)).text,
			      wm_count_text(bars[bar]).text, length ? "  " : "");
		wm_out_repeat(out, '#', length);
		wm_out_char(out, '\n');
	}
}

static void write_instance(const struct wm_span_report *report, const struct wm_paired_span *span,
			   struct wm_out *out)
{
	const struct wm_signposts *signposts = wm_profile_signposts(report->profile);
	const struct wm_emitter_key *thread = wm_signposts_emitter(signposts, span->began_on);

	if (wm_span_is_whole(span))
		wm_out_printf(out, "  took %9s", wm_duration_text(wm_span_duration(span)).text);
	else
		wm_out_text(out, "  never ended");
	wm_out_printf(out, ": argument %" PRIu64 ", began at %s on ", span->arg,
		      wm_seconds_text(span->begin).text);
	wm_out_plain(out, thread->comm);
	wm_out_printf(out, " %d", thread->tid);
	if (wm_span_is_whole(span) &&
	    wm_signposts_emitter(signposts, span->ended_on)->tid != thread->tid)
		wm_out_printf(out, ", ended on %d",
			      wm_signposts_emitter(signposts, span->ended_on)->tid);
	if (span->label && !report->summary->by_label) {
		wm_out_text(out, ": ");
		wm_out_plain(out, wm_span_label_of(signposts, span));
	}
	wm_out_char(out, '\n');
}

static void write_heading(const char *name, const char *label, struct wm_out *out)
{
	wm_out_char(out, '\n');
	wm_out_plain(out, name);
	wm_out_text(out, label ? ": " : "");
	wm_out_plain(out, label ?: "");
	wm_out_char(out, '\n');
}

/* Only the first few names get a histogram, but what is unfinished is always told. */
static void write_span_details(const struct wm_span_report *report,
			       const struct wm_span_stats *stats, struct wm_out *out)
{
	size_t count =
		stats - report->summary->spans.items < DETAILED_NAMES ? stats->whole.count : 0;
	size_t unfinished = stats->never_ended.count;

	if (!count && !unfinished && !stats->never_began)
		return;
	write_heading(stats->key, stats->label, out);
	if (count > 1)
		write_histogram(stats, out);
	for (size_t i = 0; i < WM_MIN(count, report->listed); i++)
		write_instance(report, stats->whole.items[count - 1 - i], out);
	for (size_t i = 0; i < WM_MIN(unfinished, report->listed); i++)
		write_instance(report, stats->never_ended.items[i], out);
	if (unfinished > report->listed)
		wm_out_printf(out, "  %s in all never ended\n", wm_count_text(unfinished).text);
	if (stats->never_began)
		wm_out_printf(out, "  %s ended whose beginning is not in the recording\n",
			      wm_count_text(stats->never_began).text);
}

static void write_stack(const struct wm_span_report *report, const struct wm_stack_count *stack,
			struct wm_out *out)
{
	WM_AUTO_VEC wm_word_vec functions = {};

	if (!wm_stack_functions(report->profile, stack->key, &functions))
		out->error = -ENOMEM;
	wm_out_printf(out, "  %s in ", wm_count_text(stack->count).text);
	for (size_t i = 0; i < WM_MIN(functions.count, (size_t)SHOWN_FRAMES); i++) {
		wm_out_text(out, i ? " < " : "");
		wm_out_plain(out, functions.items[i]);
	}
	if (functions.count > SHOWN_FRAMES)
		wm_out_printf(out, " < %zu more", functions.count - SHOWN_FRAMES);
	wm_out_char(out, '\n');
}

static void write_marks(const struct wm_span_report *report, size_t width, struct wm_out *out)
{
	AUTO_GRID struct wm_grid grid = {};

	add_columns(&grid, "Mark", (const char *[]){ "Count", "Last arguments", NULL }, "Site");
	wm_vec_each(stats, &report->summary->marks) {
		begin_row(&grid, stats->key, stats->count);
		wm_grid_printf(&grid, "%" PRIu64 ", %" PRIu64, stats->last->args[0],
			       stats->last->args[1]);
		end_row(report, &grid, &stats->sites);
	}
	wm_grid_print(&grid, width, out);
	wm_vec_each(stats, &report->summary->marks) {
		if (stats->stacks.count && report->listed)
			write_heading(stats->key, NULL, out);
		for (size_t i = 0; i < WM_MIN(stats->stacks.count, report->listed); i++)
			write_stack(report, &stats->stacks.items[i], out);
	}
}

static void write_counters(const struct wm_span_report *report, size_t width, struct wm_out *out)
{
	AUTO_GRID struct wm_grid grid = {};

	add_columns(&grid, "Counter", (const char *[]){ "Count", "Min", "Max", "Last", NULL },
		    "Site");
	wm_vec_each(stats, &report->summary->counters) {
		begin_row(&grid, stats->key, stats->count);
		wm_grid_printf(&grid, "%" PRId64, stats->min);
		wm_grid_printf(&grid, "%" PRId64, stats->max);
		wm_grid_printf(&grid, "%" PRId64, (int64_t)stats->last->args[0]);
		end_row(report, &grid, &stats->sites);
	}
	wm_grid_print(&grid, width, out);
}

void wm_spans_write_text(const struct wm_span_report *report, size_t width, struct wm_out *out)
{
	const struct wm_span_summary *summary = report->summary;
	uint64_t dropped = wm_profile_signposts(report->profile)->dropped;

	if (dropped)
		wm_out_printf(out,
			      "%s signposts were dropped: counts are too low, and spans may lack "
			      "an end.\n\n",
			      wm_count_text(dropped).text);
	if (summary->spans.count)
		write_span_table(report, width, out);
	for (size_t row = 0; row < shown_rows(summary); row++)
		write_span_details(report, &summary->spans.items[row], out);
	if (summary->marks.count) {
		wm_out_text(out, summary->spans.count ? "\n" : "");
		write_marks(report, width, out);
	}
	if (summary->counters.count) {
		wm_out_text(out, summary->spans.count || summary->marks.count ? "\n" : "");
		write_counters(report, width, out);
	}
}

/* A report for people. */
#include <inttypes.h>

#include "analysis/activity_output.h"
#include "analysis/report/report.h"
#include "base/text/escape.h"
#include "base/text/units.h"
#include "profile/threads/follow.h"

#define LEAST_PERCENT_EXPLAINED 0.5

static const struct {
	const char *title;
	enum wm_column_kind kind;
	const char *absent; /* stands for no value; NULL for a blank */
} key_columns[WM_KEY_COUNT] = {
	[WM_KEY_COMM] = { "Thread", WM_COLUMN_NAME },
	[WM_KEY_PID] = { "PID", WM_COLUMN_NUMBER, WM_UNKNOWN_NAME },
	[WM_KEY_TID] = { "TID", WM_COLUMN_NUMBER, WM_UNKNOWN_NAME },
	[WM_KEY_CPU] = { "CPU", WM_COLUMN_NUMBER, WM_UNKNOWN_NAME },
	[WM_KEY_CGROUP] = { "Cgroup", WM_COLUMN_NAME, WM_UNKNOWN_NAME },
	[WM_KEY_ACTIVITY] = { "Activity", WM_COLUMN_WORD, "[none]" },
	[WM_KEY_FILE] = { "File", WM_COLUMN_NAME, "[none]" },
	[WM_KEY_DSO] = { "Object", WM_COLUMN_NAME },
	[WM_KEY_SYMBOL] = { "Function", WM_COLUMN_NAME },
	[WM_KEY_SRCLINE] = { "Source line", WM_COLUMN_NAME },
};

static void write_amount(const struct wm_report *report, const struct wm_event_report *event,
			 struct wm_out *out)
{
	static const char *const single[] = { "sample", "wait", "sample or wait" };
	static const char *const counted[] = { "samples", "waits", "samples and waits" };
	static const char *const times[] = { "of CPU time", "off the CPU",
					     "of the threads' wall time" };
	enum wm_measure measure = wm_profile_measure(report->profile);
	bool is_time = wm_attr_is_clock(&event->event->attr) || wm_event_is_off_cpu(event->event);

	if (wm_op_kind_of(&event->event->attr)) {
		wm_out_text(out, ": ");
		wm_write_op_total(wm_op_kind_of(&event->event->attr), event->total.samples,
				  event->total.period, out);
		return;
	}
	wm_out_printf(out, ": %s %s, ", wm_count_text(event->total.samples).text,
		      event->total.samples == 1 ? single[measure] : counted[measure]);
	if (is_time)
		wm_out_printf(
			out, "%s %s", wm_duration_text(event->total.period).text,
			times[wm_event_is_off_cpu(event->event) ? WM_MEASURE_OFF_CPU : measure]);
	else if (wm_attr_is_folded(&event->event->attr))
		wm_out_printf(out, "weighing %s", wm_count_text(event->total.period).text);
	else
		wm_out_printf(out, "%s events", wm_count_text(event->total.period).text);
}

static struct wm_short_text heap_amount(const struct wm_event_report *event, uint64_t amount)
{
	return wm_attr_counts_bytes(&event->event->attr) ? wm_size_text(amount)
							 : wm_count_text(amount);
}

static void write_heap_amount(const struct wm_profile *profile, const struct wm_event_report *event,
			      struct wm_out *out)
{
	static const char *const what[] = {
		[WM_MEASURE_ALLOCATED] = "allocated", [WM_MEASURE_ALLOCATIONS] = "allocations",
		[WM_MEASURE_LIVE] = "live",           [WM_MEASURE_PEAK] = "live at the peak",
		[WM_MEASURE_LEAKED] = "never freed",
	};
	const struct wm_heap_estimate *estimate = wm_profile_heap_estimate(profile);
	uint64_t start = wm_profile_start_time(profile);

	wm_out_printf(out, ": %s", heap_amount(event, event->total.period).text);
	if (estimate->margin)
		wm_out_printf(out, " ± %s",
			      heap_amount(event, (uint64_t)WM_MIN(estimate->margin, 1e19)).text);
	wm_out_printf(out, " %s", what[wm_profile_measure(profile)]);
	if (estimate->moment > start)
		wm_out_printf(out, ", %s in", wm_duration_text(estimate->moment - start).text);
	wm_out_printf(out, " (%s %sblock%s)", wm_count_text(event->total.samples).text,
		      wm_profile_heap(profile)->is_sampled ? "sampled " : "",
		      wm_plural(event->total.samples));
	if (estimate->doubtful && event->total.period)
		wm_out_printf(out, ", of which %s perhaps freed",
			      heap_amount(event, estimate->doubtful).text);
}

static void write_idle_threads(const struct wm_idle_threads *idle, struct wm_out *out)
{
	if (!idle->count)
		return;
	wm_out_printf(out, "Besides, %s thread%s (", wm_count_text(idle->count).text,
		      wm_plural(idle->count));
	wm_out_plain(out, idle->comm);
	wm_out_printf(out, "%s) only waited for work, for %s; --idle shows %s.\n",
		      idle->count > 1 ? ", ..." : "", wm_duration_text(idle->time).text,
		      idle->count > 1 ? "them" : "it");
}

void wm_report_write_heading(const struct wm_report *report, const struct wm_event_report *event,
			     struct wm_out *out)
{
	const struct wm_attr *attr = &event->event->attr;
	struct wm_cpu_time used = wm_profile_cpu_time(report->profile);
	uint64_t lost = wm_reader_totals(wm_profile_reader(report->profile))->lost;
	bool is_clock =
		wm_attr_is_clock(attr) && wm_profile_measure(report->profile) == WM_MEASURE_CPU;

	wm_out_plain(out, event->event->name);
	if (wm_measures_heap(wm_profile_measure(report->profile)))
		write_heap_amount(report->profile, event, out);
	else
		write_amount(report, event, out);
	if (wm_profile_leaves_out_kernel(report->profile, attr))
		wm_out_text(out, " in user space");
	wm_out_char(out, '\n');
	if (is_clock && !wm_profile_is_filtered(report->profile) && !report->options.cpus.count &&
	    wm_percent(event->total.period, used.user + used.system + 1) < 95 &&
	    used.user + used.system)
		wm_out_printf(out, "The rows cover %.0f%% of the %s that the command used.\n",
			      wm_percent(event->total.period, used.user + used.system),
			      wm_duration_text(used.user + used.system).text);
	write_idle_threads(wm_profile_idle_threads(report->profile), out);
	if (event->cut_samples)
		wm_out_printf(out, "%s %s cut (%.1f%%), so callers' totals may be too low.\n",
			      wm_count_text(event->cut_samples).text,
			      event->cut_samples == 1 ? "stack is" : "stacks are",
			      wm_percent(event->cut_samples, event->total.samples));
	if (lost)
		wm_out_printf(out, "The recording lost %s records.\n", wm_count_text(lost).text);
}

/*
 * Draws a tree's branches. An only child stays in its parent's column, so that a deep chain of
 * calls takes no width.
 */
struct branches {
	struct wm_out stem;    /* what stands before the children of the latest row */
	wm_u32_vec stem_sizes; /* for each depth down to that row */
	struct wm_out lead;
	size_t widest;
};

static void branches_free(struct branches *branches)
{
	wm_out_free(&branches->stem);
	wm_out_free(&branches->lead);
	wm_vec_free(&branches->stem_sizes);
}

static const char *draw_branch(struct branches *branches, const struct wm_row *row, bool is_first)
{
	struct wm_out *stem = &branches->stem, *lead = &branches->lead;
	bool forks = row->depth > 0 && !(is_first && row->is_last);

	if (!wm_vec_extend_to(&branches->stem_sizes, row->depth + 1)) {
		lead->error = -ENOMEM;
		return "";
	}
	stem->size = row->depth ? branches->stem_sizes.items[row->depth - 1] : 0;
	lead->size = 0;
	wm_out_bytes(lead, stem->data, stem->size);
	if (forks)
		wm_out_text(lead, row->is_last ? "└ " : "├ ");
	if (forks && wm_plain_width(wm_out_string(stem)) < branches->widest)
		wm_out_text(stem, row->is_last ? "  " : "│ ");
	branches->stem_sizes.items[row->depth] = (uint32_t)stem->size;
	return wm_out_string(lead);
}

static void add_key_cell(const struct wm_report *report, const struct wm_row *row, enum wm_key key,
			 struct wm_grid *grid, struct wm_out *scratch)
{
	struct wm_key_value value = wm_report_value(report, row, key, scratch);

	if (!value.present)
		wm_grid_text(grid, key_columns[key].absent ?: "");
	else if (!value.text)
		wm_grid_printf(grid, "%" PRId64, value.number);
	else
		wm_grid_copy(grid, value.is_path ? wm_base_name(value.text) : value.text);
}

static void add_share(struct wm_grid *grid, struct wm_weight part, struct wm_weight whole)
{
	if (wm_weighs(part))
		wm_grid_printf(grid, "%.2f%%", wm_percent(part.period, whole.period));
	else
		wm_grid_text(grid, "-");
}

static void print_grid(struct wm_grid *grid, size_t width, bool with_titles, struct wm_out *out)
{
	WM_AUTO_OUT struct wm_out text = WM_OUT_MEMORY;

	wm_grid_print(grid, width, with_titles ? out : &text);
	if (text.error)
		out->error = text.error;
	else if (!with_titles)
		wm_out_text(out, strchr(wm_out_string(&text), '\n') + 1);
}

static void write_table(const struct wm_report *report, const struct wm_event_report *event,
			size_t width, struct wm_out *out)
{
	WM_CLEANUP(wm_grid_free) struct wm_grid grid = {};
	WM_CLEANUP(branches_free)
	struct branches branches = { WM_OUT_MEMORY, .lead = WM_OUT_MEMORY,
				     .widest = width ? width / 4 : SIZE_MAX };
	WM_AUTO_OUT struct wm_out scratch = WM_OUT_MEMORY;
	const struct wm_sort *sort = &report->options.sort;
	bool is_tree = report->options.shape != WM_REPORT_FLAT,
	     total_first = is_tree || report->options.by_total;
	bool is_heap = wm_measures_heap(wm_profile_measure(report->profile));

	wm_grid_column(&grid, total_first ? "Total" : "Self", WM_COLUMN_NUMBER);
	wm_grid_column(&grid, total_first ? "Self" : "Total", WM_COLUMN_NUMBER);
	if (is_heap)
		wm_grid_column(&grid, wm_attr_counts_bytes(&event->event->attr) ? "Bytes" : "Calls",
			       WM_COLUMN_NUMBER);
	wm_grid_column(&grid, "Samples", WM_COLUMN_NUMBER);
	if (report->options.shows_period)
		wm_grid_column(&grid, "Period", WM_COLUMN_NUMBER);
	for (size_t i = 0; i < sort->count; i++)
		wm_grid_column(&grid, key_columns[sort->keys[i]].title,
			       key_columns[sort->keys[i]].kind);
	wm_vec_each(row, &event->rows) {
		struct wm_weight first = total_first ? row->total : row->self;

		add_share(&grid, first, event->total);
		add_share(&grid, total_first ? row->self : row->total, event->total);
		if (is_heap)
			wm_grid_copy(&grid, heap_amount(event, first.period).text);
		wm_grid_copy(&grid, wm_count_text(first.samples).text);
		if (report->options.shows_period)
			wm_grid_copy(&grid, wm_count_text(first.period).text);
		for (size_t i = 0; i < sort->count; i++)
			add_key_cell(report, row, sort->keys[i], &grid, &scratch);
		if (is_tree)
			wm_grid_lead(&grid, draw_branch(&branches, row,
							row->depth && row[-1].depth < row->depth));
	}
	grid.failed |= scratch.error || branches.stem.error || branches.lead.error;
	print_grid(&grid, width, !report->options.bare, out);
}

static bool is_nameless(const struct wm_label_key *label)
{
	const char *file = label->dso ? wm_base_name(label->dso) : NULL;

	return file && label->function && wm_starts_with(label->function, file) &&
	       wm_starts_with(label->function + strlen(file), "+0x");
}

/* Says what FILE+0xSTART means, if such a function has much time of its own. */
static void explain_nameless(const struct wm_report *report, const struct wm_event_report *event,
			     struct wm_out *out)
{
	wm_vec_each(row, &event->rows) {
		if (row->label == WM_NONE ||
		    wm_percent(row->self.period, event->total.period) < LEAST_PERCENT_EXPLAINED)
			continue;

		const struct wm_label_key *label = &report->tree.labels.items[row->label].key;

		if (is_nameless(label)) {
			wm_out_plain(out, wm_base_name(label->dso));
			wm_out_text(out,
				    " is stripped. For its names, install its debug package or "
				    "set DEBUGINFOD_URLS, and add --symfs /\n");
			return;
		}
	}
}

static void explain_no_rows(const struct wm_report *report, const struct wm_event_report *event,
			    struct wm_out *out)
{
	const struct wm_report_options *options = &report->options;

	if ((wm_profile_is_filtered(report->profile) || options->cpus.count) &&
	    !wm_weighs(event->total))
		wm_out_text(out, "Nothing passes the filters. Without them, --sort "
				 "comm,pid,tid,dso lists what there is.\n");
	else if (wm_weighs(event->total) && options->functions.count)
		wm_out_text(out, "No row is of such a function. Give its whole name, as a report "
				 "shows it.\n");
	else if (wm_weighs(event->total) && options->least_percent > 0)
		wm_out_printf(out, "No row reaches %g%%; --percent-limit 0 shows all.\n",
			      options->least_percent);
}

static void write_event(const struct wm_report *report, const struct wm_event_report *event,
			size_t width, struct wm_out *out)
{
	wm_report_write_heading(report, event, out);
	wm_out_char(out, '\n');
	if (report->options.sums_ops && wm_op_kind_of(&event->event->attr))
		wm_write_op_tables(wm_profile_op_totals(report->profile),
				   wm_op_kind_of(&event->event->attr), width,
				   report->options.row_limit, out);
	if (event->rows.count)
		write_table(report, event, width, out);
	else
		explain_no_rows(report, event, out);
	if (event->rows_left_out)
		wm_out_printf(out, "... and %s more rows; --limit 0 shows all\n",
			      wm_count_text(event->rows_left_out).text);
	explain_nameless(report, event, out);
}

void wm_report_write_text(const struct wm_report *report, size_t width, struct wm_out *out)
{
	bool first = true;

	wm_vec_each(event, &report->events) {
		if (!event->event)
			continue;
		if (!first)
			wm_out_char(out, '\n');
		first = false;
		if (!report->options.bare)
			write_event(report, event, width, out);
		else if (event->rows.count)
			write_table(report, event, width, out);
	}
}

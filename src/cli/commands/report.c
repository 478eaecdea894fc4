#include "analysis/report/report.h"
#include "cli/args/values.h"
#include "cli/reading.h"

#define FIELD(name) offsetof(struct settings, name)
#define NOT_GIVEN UINT64_MAX

/* A tree as text would otherwise run to thousands of lines. */
#define TREE_LEAST_PERCENT 0.5

enum { LINES_AROUND_TABLE = 8, FEWEST_ROWS = 15 };

struct settings {
	struct cli_reading reading;
	struct wm_report_options report;
	enum wm_table_format format;
	uint64_t limit;
	bool shape_given;
	bool shows_idle;
};

static int parse_sort(const char *text, void *field, struct wm_error *err)
{
	return wm_sort_parse(text, field, err);
}

/* The second three are perf's words for the first. */
static const char *const shapes[] = { "flat",   "top-down", "bottom-up", "none",
				      "caller", "callee",   NULL };

static int parse_shape(const char *text, void *field, struct wm_error *err)
{
	struct settings *settings = field;
	int choice = cli_choose(text, CLI_CHOICES(shapes), err);

	if (choice < 0)
		return choice;
	settings->report.shape = choice % 3;
	settings->shape_given = true;
	return 0;
}

static const struct cli_option options[] = {
	{ 's', "sort", "KEY,...",
	  "what makes a row: comm, pid, tid, cpu, cgroup, activity, file, dso, symbol, srcline "
	  "(default dso,symbol)",
	  parse_sort, FIELD(report.sort) },
	{ 'g', "call-graph", "ORDER",
	  "a call tree: top-down from the roots, or bottom-up from the hottest functions to their "
	  "callers",
	  parse_shape, .choices = CLI_CHOICES(shapes) },
	{ 0, "children", NULL, "order rows by total time, with callees, not by self time",
	  cli_switch, FIELD(report.by_total) },
	{ 0, "no-children", NULL, NULL, cli_switch_off, FIELD(report.by_total) },
	{ 0, "stdio", NULL, NULL, cli_ignore },
	{ 0, "percent-limit", "PERCENT",
	  "leave out rows whose total is below this (default 0; 0.5 for a tree as text)",
	  cli_percent, FIELD(report.least_percent) },
	{ 0, "limit", "ROWS",
	  "at most this many rows for each event; 0 for all (default: a flat table fills a "
	  "terminal once)",
	  cli_count, FIELD(limit) },
	CLI_MEASURE_OPTION(struct settings),
	{ 0, "wakers", NULL,
	  "with --measure off-cpu or wall: under each wait, who ended it and from where",
	  cli_switch, FIELD(reading.options.wakers) },
	{ 0, "idle", NULL,
	  "with --measure off-cpu, as text: also the threads that only waited for work", cli_switch,
	  FIELD(shows_idle) },
	CLI_FORMAT_OPTION(struct settings, format),
	{},
};

/* Waits and allocations end in the same few functions, so only their callers tell them apart. */
static void choose_layout(struct settings *settings)
{
	struct wm_report_options *report = &settings->report;

	if (!settings->shape_given && !report->sort.count && !report->by_total &&
	    settings->format == WM_FORMAT_TEXT &&
	    settings->reading.options.measure != WM_MEASURE_CPU)
		report->shape = WM_REPORT_TOP_DOWN;
	report->sums_ops = !report->sort.count && report->shape == WM_REPORT_FLAT;
	if (!report->sort.count)
		report->sort = (struct wm_sort){ { WM_KEY_DSO, WM_KEY_SYMBOL }, 2 };
}

static void apply_defaults(struct settings *settings, struct cli_screen screen)
{
	struct wm_report_options *report = &settings->report;

	choose_layout(settings);

	bool is_text = settings->format == WM_FORMAT_TEXT,
	     is_tree = report->shape != WM_REPORT_FLAT;
	unsigned keys = wm_sort_keys(&report->sort);

	if (is_tree && !(keys & WM_FRAME_KEYS))
		report->sort.keys[report->sort.count++] = WM_KEY_SYMBOL;
	if (report->least_percent < 0)
		report->least_percent = is_text && is_tree ? TREE_LEAST_PERCENT : 0;
	if (settings->limit != NOT_GIVEN)
		report->row_limit = settings->limit;
	else if (is_text && !is_tree && screen.rows)
		report->row_limit = WM_MAX(screen.rows, (size_t)FEWEST_ROWS + LINES_AROUND_TABLE) -
				    LINES_AROUND_TABLE;
	settings->reading.options.names.lines = keys & WM_BY(SRCLINE);
	settings->reading.options.names.unused =
		!(wm_sort_keys(&report->sort) & (WM_BY(SYMBOL) | WM_BY(SRCLINE)));
}

/* Whoever chooses threads or spans wants to see them. */
static void settle_waits(const struct cli_command *command, struct settings *settings)
{
	struct wm_profile_options *reading = &settings->reading.options;
	const struct wm_filter *filter = &reading->filter;

	if (reading->wakers && reading->measure != WM_MEASURE_OFF_CPU &&
	    reading->measure != WM_MEASURE_WALL)
		cli_usage_error(command, "--wakers needs --measure off-cpu or wall");
	reading->folds_idle = reading->measure == WM_MEASURE_OFF_CPU &&
			      settings->format == WM_FORMAT_TEXT && !settings->shows_idle &&
			      !filter->tids.count && !filter->comms.count && !filter->dsos.count &&
			      !wm_filter_has_spans(filter);
}

static int write_report(struct settings *settings, size_t width, struct wm_out *out,
			struct wm_error *err)
{
	WM_CLEANUP(wm_report_free) struct wm_report report = {};
	int rc = wm_report_build(settings->reading.profile, &settings->report, &report, err);

	cli_progress_clear(&settings->reading.progress);
	if (rc < 0)
		return rc;
	wm_report_warn_of_empty_keys(&report);
	if (settings->format == WM_FORMAT_TEXT)
		wm_report_write_text(&report, width, out);
	else if (settings->format == WM_FORMAT_JSON)
		wm_report_write_json(&report, out);
	else
		wm_report_write_csv(&report, out);
	return 0;
}

static int run(const struct cli_command *command, char **argv)
{
	struct settings settings = {
		.report = { .least_percent = -1 },
		.limit = NOT_GIVEN,
	};
	WM_AUTO_OUT struct wm_out out = WM_OUT_FD(STDOUT_FILENO);
	struct cli_screen screen = cli_screen();
	struct wm_error err = {};

	cli_reading_prepare(&settings.reading, command, cli_parse(command, argv, &settings));
	settle_waits(command, &settings);
	apply_defaults(&settings, screen);

	int rc = cli_reading_open(&settings.reading, &err);

	if (rc == 0)
		rc = write_report(&settings, screen.columns, &out, &err);
	return cli_reading_finish(&settings.reading, &out, rc, &err);
}

const struct cli_command cli_report_command = {
	.name = "report",
	.summary = "show where the time went",
	.operands = "[FILE]",
	.description =
		"Show where the time went. Self is the share of samples taken in a function "
		"itself; total adds those taken in what it called. Samples are weighted by period.",
	.examples =
		"waymark report                      # the hottest functions in perf.data\n"
		"waymark report -g top-down          # the call tree\n"
		"waymark report -g bottom-up         # who calls the hottest functions\n"
		"waymark report --sort srcline       # the hottest lines\n"
		"waymark report --measure off-cpu    # where threads waited, as a tree\n"
		"waymark report --measure peak       # what filled the heap, after record --heap\n"
		"waymark report --sort comm,tid --time 2s,3s --format json",
	.groups = { { "Options", options }, CLI_READING_GROUPS(struct settings) },
	.run = run,
};

#include "analysis/report/report.h"
#include "analysis/info/info.h"
#include "cli/args/values.h"
#include "cli/commands/record_options.h"
#include "cli/commands/report_tui.h"
#include "cli/file_facts.h"
#include "cli/perf/call_graph.h"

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
	struct cli_call_graph graph;
	enum { ORDER_NOT_GIVEN, BY_SELF, BY_TOTAL } order;
	bool inverted;
	bool shows_idle;
	bool browses;
	struct cli_file_facts facts;
};

static void settings_free(struct settings *settings)
{
	wm_vec_free(&settings->report.cpus);
	wm_vec_free(&settings->report.functions);
}

static int parse_sort(const char *text, void *field, struct wm_error *err)
{
	return wm_sort_parse(text, field, err);
}

static CLI_PARSER(order_by_total)
{
	((struct settings *)field)->order = BY_TOTAL;
	return 0;
}

static CLI_PARSER(order_by_self)
{
	((struct settings *)field)->order = BY_SELF;
	return 0;
}

static CLI_PARSER(parse_separator)
{
	if (strcmp(text, ",") != 0)
		return wm_fail(err, EINVAL, "it can only be a comma, for --format csv");
	return cli_format("csv", field, err);
}

static const struct cli_option options[] = {
	{ 's', "sort", "KEY,...",
	  "what makes a row: comm, pid, tid, cpu, cgroup, activity, file, dso, symbol, srcline "
	  "(default dso,symbol)",
	  parse_sort, FIELD(report.sort) },
	{ 'g', "call-graph", "ORDER",
	  "a call tree: top-down from the roots, or bottom-up from the hottest functions to their "
	  "callers",
	  cli_call_graph, FIELD(graph), CLI_CHOICES(cli_call_graph_words), cli_is_call_graph },
	{ 0, "children", NULL, "order rows by total time, with callees, not by self time",
	  order_by_total },
	{ 0, "tui", NULL, "browse in the terminal: callers, callees, search and annotation",
	  cli_switch, FIELD(browses) },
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

static const struct cli_option perf_options[] = {
	{ 0, "no-children", NULL, NULL, order_by_self },
	{ 0, "stdio", NULL, NULL, cli_switch_off, FIELD(browses) },
	{ 'F', "fields", "KEY,...", NULL, parse_sort, FIELD(report.sort) },
	{ 'G', "inverted", NULL, NULL, cli_switch, FIELD(inverted) },
	{ 'c', "", "NAME,...", NULL, cli_names, FIELD(reading.options.filter.comms) },
	{ 'C', "cpu", "CPU,...", NULL, cli_cpus, FIELD(report.cpus) },
	{ 'S', "symbols", "FUNCTION,...", NULL, cli_names, FIELD(report.functions) },
	{ 'U', "hide-unresolved", NULL, NULL, cli_switch, FIELD(report.hides_unknown) },
	{ 0, "max-stack", "N", NULL, cli_positive, FIELD(report.max_stack) },
	{ 0, "show-total-period", NULL, NULL, cli_switch, FIELD(report.shows_period) },
	{ 't', "field-separator", "TEXT", NULL, parse_separator, FIELD(format) },
	CLI_COLOUR_OPTION,
	CLI_IGNORED('n', "show-nr-samples"),
	CLI_IGNORED(0, "group"),
	{},
};

static void add_key(struct wm_sort *sort, enum wm_key key)
{
	if (!(wm_sort_keys(sort) & 1U << key))
		sort->keys[sort->count++] = key;
}

/* As in perf, a tree begins at the hottest functions only if rows are by self time. */
static void take_call_graph(struct settings *settings)
{
	const struct cli_call_graph *graph = &settings->graph;
	struct wm_report_options *report = &settings->report;

	if (graph->has_shape)
		report->shape = graph->shape;
	else if (graph->given || settings->inverted)
		report->shape = settings->order == BY_SELF && !settings->inverted
					? WM_REPORT_BOTTOM_UP
					: WM_REPORT_TOP_DOWN;
	if (graph->folded && report->shape != WM_REPORT_FLAT)
		report->fold = graph->value;
	if (graph->has_threshold && report->least_percent < 0)
		report->least_percent = graph->threshold;
	if (graph->limit && settings->limit == NOT_GIVEN)
		settings->limit = graph->limit;
}

/* Waits and allocations end in the same few functions, so only their callers tell them apart. */
static void choose_layout(struct settings *settings)
{
	struct wm_report_options *report = &settings->report;

	report->by_total = settings->order == BY_TOTAL;
	report->bare = cli_is_quiet();
	take_call_graph(settings);
	if (!settings->graph.given && !report->sort.count && !report->by_total &&
	    settings->format == WM_FORMAT_TEXT &&
	    settings->reading.options.measure != WM_MEASURE_CPU)
		report->shape = WM_REPORT_TOP_DOWN;
	report->sums_ops = !report->sort.count && report->shape == WM_REPORT_FLAT;
	if (!report->sort.count)
		report->sort = (struct wm_sort){ { WM_KEY_DSO, WM_KEY_SYMBOL }, 2 };
	if (report->functions.count)
		add_key(&report->sort, WM_KEY_SYMBOL);
	if (settings->graph.by_line)
		add_key(&report->sort, WM_KEY_SRCLINE);
}

static void apply_defaults(struct settings *settings, struct cli_screen screen)
{
	struct wm_report_options *report = &settings->report;

	choose_layout(settings);

	bool is_text = settings->format == WM_FORMAT_TEXT,
	     is_tree = report->shape != WM_REPORT_FLAT;
	unsigned keys = wm_sort_keys(&report->sort);

	if (is_tree && !(keys & WM_FRAME_KEYS))
		add_key(&report->sort, WM_KEY_SYMBOL);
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

static void settle_browsing(const struct cli_command *command, struct settings *settings)
{
	struct wm_report_options *report = &settings->report;
	unsigned keys = wm_sort_keys(&report->sort) | WM_BY(COMM) | WM_BY(DSO);

	if (settings->format != WM_FORMAT_TEXT || report->fold)
		cli_usage_error(command, "--tui goes with neither --format nor -g folded");
	if (keys != (WM_BY(COMM) | WM_BY(DSO) | WM_BY(SYMBOL)))
		cli_usage_error(command, "--tui lists functions, so it takes no other --sort");
	if (report->cpus.count || report->functions.count || report->max_stack)
		cli_usage_error(command,
				"--tui does not go with -C, -S or --max-stack; its / searches");
	cli_prepare_browsing(report, &settings->reading.options);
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
	if (settings->browses)
		return cli_browse_report(&report, settings->reading.profile, err);
	if (settings->format == WM_FORMAT_TEXT && settings->facts.header)
		wm_info_write_comments(wm_profile_header(settings->reading.profile), out);
	if (settings->format == WM_FORMAT_TEXT && settings->report.fold)
		wm_report_write_folded(&report, out);
	else if (settings->format == WM_FORMAT_TEXT)
		wm_report_write_text(&report, width, out);
	else if (settings->format == WM_FORMAT_JSON)
		wm_report_write_json(&report, out);
	else
		wm_report_write_csv(&report, out);
	return 0;
}

static int run(const struct cli_command *command, char **argv)
{
	WM_CLEANUP(settings_free)
	struct settings settings = {
		.report = { .least_percent = -1 },
		.limit = NOT_GIVEN,
	};
	WM_AUTO_OUT struct wm_out out = WM_OUT_FD(STDOUT_FILENO);
	struct cli_screen screen = cli_screen();
	struct wm_error err = {};

	cli_reading_prepare(&settings.reading, command, cli_parse(command, argv, &settings));
	if (cli_wants_only_facts(settings.facts))
		return cli_show_file_facts(&settings.reading, settings.facts, settings.format);
	settle_waits(command, &settings);
	apply_defaults(&settings, screen);
	if (settings.browses)
		settle_browsing(command, &settings);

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
		"waymark report --tui                # browse it in the terminal\n"
		"waymark report --sort srcline       # the hottest lines\n"
		"waymark report --measure off-cpu    # where threads waited, as a tree\n"
		"waymark report --measure peak       # what filled the heap, after record --heap\n"
		"waymark report --sort comm,tid --time 2s,3s --format json",
	.groups = { { "Options", options },
		    CLI_READING_GROUPS(struct settings),
		    { NULL, perf_options },
		    { NULL, cli_file_fact_options, FIELD(facts) } },
	.run = run,
};

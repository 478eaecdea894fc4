#include "cli/perf/diff.h"
#include "analysis/diff/output.h"
#include "cli/args/values.h"
#include "cli/destination.h"
#include "cli/filter_checks.h"
#include "cli/reading.h"
#include "formats/flame/diff_flame.h"
#include "formats/html/html.h"

#define FIELD(name) offsetof(struct settings, name)
#define NO_THRESHOLD (-1)

enum format { TEXT, JSON, CSV, SVG, HTML, BY_EXTENSION };
enum { DEFAULT_LIMIT = 20 };

static const char *const format_names[] = { "text", "json", "csv", "svg", "html", NULL };

struct settings {
	struct cli_reading reading; /* of after; before shares its options */
	const char *before;
	const char *output;
	enum format format;
	bool by_total;
	uint64_t limit;
	double fail_above;
};

static int parse_format(const char *text, void *field, struct wm_error *err)
{
	int choice = cli_choose(text, CLI_CHOICES(format_names), err);

	if (choice >= 0)
		*(enum format *)field = (enum format)choice;
	return WM_MIN(choice, 0);
}

static const struct cli_option options[] = {
	{ 0, "fail-above", "PERCENT",
	  "exit with 1 if the total or a function grew by more than this share of the total "
	  "before, or a span's mean by this share of itself, and by more than its error",
	  cli_percent, FIELD(fail_above) },
	{ 0, "children", NULL, "compare total time, with callees, not self time", cli_switch,
	  FIELD(by_total) },
	CLI_MEASURE_OPTION(struct settings),
	{ 0, "limit", "ROWS", "as text, at most this many functions (default 20); 0 for all",
	  cli_count, FIELD(limit) },
	{ 0, "format", "FORMAT",
	  "text, json, csv, svg for a differential flame graph, or html for a page with that and "
	  "the tables (default: by the output's extension, else text)",
	  parse_format, FIELD(format), CLI_CHOICES(format_names) },
	{ 'o', "output", "FILE", "where to write (default standard output)", cli_text,
	  FIELD(output) },
	{},
};

static void settle(const struct cli_command *command, char **operands, struct settings *settings)
{
	if (operands[0] && (!operands[1] || operands[2]))
		cli_usage_error(command, "diff compares two recordings: name both, or neither");
	settings->before = operands[0] ? *operands++ : "perf.data.old";
	cli_reading_prepare(&settings->reading, command, operands);
	if (strcmp(settings->before, "-") == 0 && strcmp(settings->reading.path, "-") == 0)
		cli_usage_error(command, "only one of the two can be standard input");
	if (settings->output && strcmp(settings->output, "-") == 0)
		settings->output = NULL;
	if (settings->format == BY_EXTENSION)
		settings->format = (enum format)cli_format_of_path(settings->output, format_names);
	cli_refuse_to_overwrite(command, settings->before, settings->output);
	cli_refuse_to_overwrite(command, settings->reading.path, settings->output);
	settings->reading.options.signposts = WM_SIGNPOSTS_KEEP;
}

static int write_diff(const struct settings *settings, const struct wm_diff *diff,
		      struct wm_error *err)
{
	WM_CLEANUP(cli_destination_free) struct cli_destination destination;
	int rc = cli_destination_open(&destination, settings->output,
				      CLI_SOURCES(settings->before, settings->reading.path), err);

	if (rc < 0)
		return rc;
	if (settings->format == SVG)
		rc = wm_diff_draw(diff, &destination.out);
	else if (settings->format == HTML)
		rc = wm_html_write_diff(diff, &destination.out);
	else if (settings->format == JSON)
		wm_diff_write_json(diff, &destination.out);
	else if (settings->format == CSV)
		wm_diff_write_csv(diff, &destination.out);
	else
		wm_diff_write_text(diff, settings->output ? 0 : cli_screen().columns,
				   settings->limit, &destination.out);
	return rc < 0 ? rc : cli_destination_commit(&destination, err);
}

/* Says so if a change is real and more than allowed. */
static bool exceeds(struct wm_change change, double allowed, enum wm_unit unit, const char *kind,
		    const char *name)
{
	WM_AUTO_OUT struct wm_out text = WM_OUT_MEMORY;

	if (!wm_change_is_real(&change) || wm_change_amount(&change) <= allowed)
		return false;
	cli_say("%s %s grew: %s", kind, name, wm_change_text(&change, unit, &text));
	return true;
}

static int check_growth(struct settings *settings, const struct wm_diff *diff, struct wm_error *err)
{
	struct wm_change total = wm_diff_total(diff);
	double share = settings->fail_above / 100, allowed = share * total.values[WM_BEFORE];
	bool grew = exceeds(total, allowed, diff->unit, "total", diff->event_name);

	wm_vec_each(function, &diff->functions)
		grew |= exceeds(wm_diff_function(diff, function), allowed, diff->unit, "function",
				function->name);
	wm_vec_each(span, &diff->spans)
		grew |= exceeds(span->mean, share * span->mean.values[WM_BEFORE],
				WM_UNIT_NANOSECONDS, "span", span->name);
	if (grew)
		return wm_fail(err, ERANGE, "%s: more than %g%% above %s", settings->reading.path,
			       settings->fail_above, settings->before);
	if (share > 0 && total.margin > allowed)
		wm_warn(&settings->reading.warnings,
			"with so few samples, growth of the total below %.1f%% cannot be seen: "
			"record for longer, or with a higher -F",
			100 * total.margin / total.values[WM_BEFORE]);
	return 0;
}

static int compare(struct settings *settings, struct wm_profile *before, struct wm_error *err)
{
	WM_CLEANUP(wm_diff_free)
	struct wm_diff diff = { { { before }, { settings->reading.profile } }, settings->by_total };
	int rc = wm_diff_build(&diff, err);

	cli_progress_clear(&settings->reading.progress);
	if (rc == 0)
		rc = write_diff(settings, &diff, err);
	return rc < 0 || settings->fail_above == NO_THRESHOLD ? rc
							      : check_growth(settings, &diff, err);
}

static int run(const struct cli_command *command, char **argv)
{
	struct settings settings = { .format = BY_EXTENSION,
				     .limit = DEFAULT_LIMIT,
				     .fail_above = NO_THRESHOLD };
	struct wm_profile *before = NULL;
	struct wm_error err = {};

	settle(command, cli_parse(command, argv, &settings), &settings);

	int rc = cli_reading_open(&settings.reading, &err);

	if (rc == 0)
		rc = wm_profile_open(settings.before, &settings.reading.options, &before, &err);
	if (rc == 0)
		rc = cli_check_filters(before, &err);
	if (rc == 0)
		rc = compare(&settings, before, &err);
	if (before)
		cli_warn_of_filters(before);
	wm_profile_close(before);
	return cli_reading_finish(&settings.reading, NULL, rc, &err);
}

const struct cli_command cli_diff_command = {
	.name = "diff",
	.summary = "show what got slower or faster from one recording to another",
	.operands = "[BEFORE AFTER]",
	.description = "Compare two recordings of the same work, by function and by span; without "
		       "operands, perf.data.old and perf.data. Changes are in absolute time, each "
		       "with the error that sampling leaves. Either may be folded stacks.",
	.examples = "waymark diff                        # the last two recordings\n"
		    "waymark diff old.data new.data -o diff.html\n"
		    "waymark diff --measure wall         # waits too\n"
		    "waymark diff baseline.data perf.data --fail-above 5%",
	.groups = { { "Options", options },
		    { "Filters", cli_filter_options, FIELD(reading) },
		    { "Names", cli_name_options, FIELD(reading) },
		    { NULL, cli_perf_diff_options, FIELD(reading) } },
	.run = run,
};

#include "analysis/spans/spans.h"
#include "base/text/grid.h"
#include "cli/args/values.h"
#include "cli/reading.h"
#include "profile/origins/made_spans.h"

enum { DEFAULT_SLOWEST = 3 };

struct settings {
	struct cli_reading reading;
	enum wm_table_format format;
	uint64_t slowest;
	bool busy;
	bool by_label;
};

static const char *const groupings[] = { "name", "label", NULL };

static int parse_grouping(const char *text, void *field, struct wm_error *err)
{
	int choice = cli_choose(text, CLI_CHOICES(groupings), err);

	*(bool *)field = choice > 0;
	return WM_MIN(choice, 0);
}

static const struct cli_option options[] = {
	{ 0, "busy", NULL,
	  "in place of signposts, take each time from a thread's waking until it next sleeps",
	  cli_switch, offsetof(struct settings, busy) },
	{ 0, "by", "name|label", "a row for each name (the default), or for each name and label",
	  parse_grouping, offsetof(struct settings, by_label), CLI_CHOICES(groupings) },
	{ 0, "slowest", "N",
	  "for each name, list this many of its slowest spans, unfinished spans and stacks "
	  "(default 3)",
	  cli_count, offsetof(struct settings, slowest) },
	CLI_FORMAT_OPTION(struct settings, format),
	{},
};

static int read_spans(struct settings *settings, struct wm_error *err)
{
	WM_CLEANUP(wm_timeline_free) struct wm_timeline timeline = {};
	const struct wm_item *item;
	int rc;

	if (settings->busy)
		return wm_timeline_read(settings->reading.profile, &timeline, err)
			       ?: wm_timeline_make_busy_spans(&timeline, err);
	while ((rc = wm_profile_next(settings->reading.profile, &item, err)) > 0)
		continue;
	return rc;
}

static int write_spans(struct settings *settings, struct wm_out *out, struct wm_error *err)
{
	struct wm_profile *profile = settings->reading.profile;
	WM_CLEANUP(wm_span_summary_free) struct wm_span_summary summary = { settings->by_label };
	struct wm_span_report report = { profile, &summary, settings->slowest };
	int rc = read_spans(settings, err);

	cli_progress_clear(&settings->reading.progress);
	if (rc < 0 || (rc = wm_span_summarise(wm_profile_signposts(profile), &summary)) < 0)
		return rc;
	if (!wm_profile_signposts(profile)->total && !wm_profile_signposts(profile)->dropped)
		wm_warn(&settings->reading.warnings,
			"%s has no signposts; see 'waymark spans --help' for how to add them, "
			"record with --probe, or try --busy",
			wm_reader_name(wm_profile_reader(profile)));
	else if (!summary.spans.count && !summary.marks.count && !summary.counters.count)
		wm_warn(&settings->reading.warnings, "no signpost passes the filters");

	if (settings->format == WM_FORMAT_TEXT)
		wm_spans_write_text(&report, cli_screen().columns, out);
	else if (settings->format == WM_FORMAT_JSON)
		wm_spans_write_json(&report, out);
	else
		wm_spans_write_csv(&report, out);
	return 0;
}

static int run(const struct cli_command *command, char **argv)
{
	struct settings settings = { .reading.options.signposts = WM_SIGNPOSTS_KEEP,
				     .slowest = DEFAULT_SLOWEST };
	const struct wm_filter *filter = &settings.reading.options.filter;
	WM_AUTO_OUT struct wm_out out = WM_OUT_FD(STDOUT_FILENO);
	struct wm_error err = {};

	cli_reading_prepare(&settings.reading, command, cli_parse(command, argv, &settings));
	if (filter->dsos.count || filter->events.count)
		cli_say("--dso and --event choose among samples, and leave signposts as they are");
	if (settings.busy && (filter->span || filter->slower_than))
		cli_usage_error(command, "--busy takes neither --span nor --slower-than");

	int rc = cli_reading_open(&settings.reading, &err);

	if (rc == 0)
		rc = write_spans(&settings, &out, &err);
	return cli_reading_finish(&settings.reading, &out, rc, &err);
}

const struct cli_command cli_spans_command = {
	.name = "spans",
	.summary = "show the latency of signposted spans, with marks and counters",
	.operands = "[FILE]",
	.description =
		"Show how long each kind of span took, and the marks and counters. A program gets "
		"them by including <waymark/signpost.h>, linking with -lwaymark-signpost, and "
		"using "
		"WM_SCOPE(\"name\"), WM_SPAN_BEGIN and WM_SPAN_END, WM_MARK or WM_COUNTER. In any "
		"other program, `waymark record --probe` makes spans.",
	.examples = "waymark spans                       # percentiles, histograms, the slowest\n"
		    "waymark spans --slowest 20 --time 2s,3s\n"
		    "waymark spans --by label            # each URL or query apart\n"
		    "waymark spans --format json",
	.groups = { { "Options", options }, CLI_READING_GROUPS(struct settings) },
	.run = run,
};

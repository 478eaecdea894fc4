#include "analysis/explain/explain.h"
#include "base/text/grid.h"
#include "base/text/units.h"
#include "cli/args/values.h"
#include "cli/filter_checks.h"
#include "cli/reading.h"

#define FIELD(name) offsetof(struct settings, name)

struct settings {
	struct cli_reading reading;
	struct wm_question question;
	enum wm_table_format format;
	uint64_t limit;
	bool busy;
	bool elapsed;
};

static int parse_id(const char *text, void *field, struct wm_error *err)
{
	struct wm_question *question = field;
	bool is_hex = strncasecmp(text, "0x", 2) == 0;
	char *end;

	/* The viewer shows an argument with a sign, or in hexadecimal if it looks like an address.
	 */
	errno = 0;
	question->id = strtoull(text, &end, is_hex ? 16 : 10);
	question->has_id = end > text && !*end && !errno;
	return question->has_id
		       ? 0
		       : wm_fail(err, EINVAL, "'%s' is not a whole number of 64 bits", text);
}

static int parse_limit(const char *text, void *field, struct wm_error *err)
{
	uint64_t *limit = field;
	int rc = cli_count(text, limit, err);

	*limit = *limit ?: SIZE_MAX;
	return rc;
}

static const struct cli_option options[] = {
	{ 0, "busy", NULL,
	  "in place of spans, take each time from a thread's waking until it next sleeps",
	  cli_switch, FIELD(busy) },
	{ 0, "elapsed", NULL, "explain the recorded command's duration", cli_switch,
	  FIELD(elapsed) },
	{ 0, "id", "ARG", "explain the spans that began with this argument, as spans lists it",
	  parse_id, FIELD(question) },
	{ 0, "label", "TEXT",
	  "explain the spans that have this label or, if none has, a label with this in it",
	  cli_text, FIELD(question.label) },
	{ 0, "limit", "ORIGINS",
	  "show this many origins in the text; 0 for all (default: up to 5 that each explain 2%)",
	  parse_limit, FIELD(limit) },
	CLI_FORMAT_OPTION(struct settings, format),
	{},
};

/* Here --span and --slower-than ask the question: the typical spans are needed too. */
static void take_question(const struct cli_command *command, struct settings *settings)
{
	struct wm_filter *filter = &settings->reading.options.filter;

	if (settings->question.has_id && filter->slower_than)
		cli_usage_error(command,
				"--id and --slower-than both choose the slow spans: give one");
	if (settings->question.label &&
	    (settings->question.has_id || settings->busy || settings->elapsed))
		cli_usage_error(
			command,
			"--label chooses among spans, so it takes no --id, --busy or --elapsed");
	if (filter->dsos.count)
		cli_usage_error(command,
				"explain accounts for all of a span's time, so it takes no --dso");
	if (settings->busy + settings->elapsed + (filter->span != NULL) > 1)
		cli_usage_error(command,
				"--span, --busy and --elapsed each say what to explain: give one");
	if (settings->elapsed && (settings->question.has_id || filter->slower_than))
		cli_usage_error(command, "--elapsed has one duration to explain, so it takes "
					 "neither --id nor --slower-than");
	settings->question.subject = settings->busy      ? WM_OF_BUSY
				     : settings->elapsed ? WM_OF_ELAPSED
							 : WM_OF_SPANS;
	settings->reading.options.threads_choose_spans = true;
	settings->question.span = wm_take(filter->span);
	settings->question.slower_than = filter->slower_than;
	filter->slower_than = 0;
}

static void warn_of_losses(struct cli_reading *reading)
{
	uint64_t dropped = wm_profile_signposts(reading->profile)->dropped;
	uint64_t lost = wm_reader_totals(wm_profile_reader(reading->profile))->lost;

	if (dropped)
		wm_warn(&reading->warnings, "%s signposts were dropped, so some spans are missing",
			wm_count_text(dropped).text);
	if (lost)
		wm_warn(&reading->warnings,
			"the recording lost %s records, and what they held counts as unexplained",
			wm_count_text(lost).text);
}

static int write_explanation(struct settings *settings, struct wm_out *out, struct wm_error *err)
{
	WM_CLEANUP(wm_timeline_free) struct wm_timeline timeline = {};
	WM_CLEANUP(wm_explanation_free) struct wm_explanation explanation = {};
	int rc = wm_timeline_read(settings->reading.profile, &timeline, err);

	cli_progress_clear(&settings->reading.progress);
	if (rc < 0 || (rc = wm_settle_subject(&timeline, &settings->question, err)) < 0 ||
	    (rc = wm_explain(&timeline, &settings->question, &explanation, err)) < 0)
		return rc;
	warn_of_losses(&settings->reading);
	cli_warn_of_hidden_cpu_time(settings->reading.profile);
	if (settings->format == WM_FORMAT_TEXT)
		wm_explanation_write_text(&explanation, settings->limit, cli_screen().columns, out);
	else if (settings->format == WM_FORMAT_JSON)
		wm_explanation_write_json(&explanation, out);
	else
		wm_explanation_write_csv(&explanation, out);
	return 0;
}

static int run(const struct cli_command *command, char **argv)
{
	struct settings settings = {};
	WM_AUTO_OUT struct wm_out out = WM_OUT_FD(STDOUT_FILENO);
	struct wm_error err = {};

	cli_reading_prepare(&settings.reading, command, cli_parse(command, argv, &settings));
	take_question(command, &settings);

	int rc = cli_reading_open(&settings.reading, &err);

	if (rc == 0)
		rc = write_explanation(&settings, &out, &err);
	return cli_reading_finish(&settings.reading, &out, rc, &err);
}

const struct cli_command cli_explain_command = {
	.name = "explain",
	.summary = "say why it was slow: the code that is to blame, in any thread or process",
	.operands = "[FILE]",
	.description =
		"Compare slow spans with typical ones of the same name, follow each wait into the "
		"thread that "
		"ended it, and rank the origins by the time that they added. --span gives the "
		"name, unless "
		"there is only one. The slow spans are the slowest 1%, unless --slower-than or "
		"--id chooses them. Without any spans, it takes --elapsed or --busy, whichever "
		"fits. All of the time counts, so --dso is refused.",
	.examples =
		"waymark explain --span request                     # the slowest 1%\n"
		"waymark explain --span request --slower-than 6ms\n"
		"waymark explain --span request --id 4711           # one request, in time order\n"
		"waymark explain --label /checkout                  # those against the others\n"
		"waymark explain --busy --slower-than 50ms          # stalls, without signposts\n"
		"waymark explain --elapsed                          # what bounds a build",
	.groups = { { "Options", options }, CLI_READING_GROUPS(struct settings) },
	.run = run,
};

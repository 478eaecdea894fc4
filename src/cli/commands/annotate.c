#include "analysis/annotate/output.h"
#include "base/text/grid.h"
#include "base/text/units.h"
#include "cli/args/values.h"
#include "cli/reading.h"
#include "profile/summary.h"

#define FIELD(name) offsetof(struct settings, name)

enum { MOST_MATCHES_LISTED = 20 };

struct settings {
	struct cli_reading reading;
	const char *function;
	struct wm_filter place; /* --dso, which here chooses among functions and not samples */
	struct wm_annotate_options annotate;
	struct wm_listing_options listing;
	enum wm_table_format format;
	bool no_source;
	bool no_assembly;
};

static const char *const styles[] = { "att", "intel", NULL };

static int parse_style(const char *text, void *field, struct wm_error *err)
{
	int choice = cli_choose(text, CLI_CHOICES(styles), err);

	*(bool *)field = choice == 1;
	return WM_MIN(choice, 0);
}

static const struct cli_option options[] = {
	{ 's', "symbol", "FUNCTION", NULL, cli_text, FIELD(function) },
	{ 0, "all", NULL, "list all of the function, even far from its samples", cli_switch,
	  FIELD(listing.all) },
	{ 0, "no-source", NULL, "list only instructions", cli_switch, FIELD(no_source) },
	{ 0, "no-asm", NULL, "list only source lines", cli_switch, FIELD(no_assembly) },
	{ 0, "source-dir", "DIR", "look for source files in this tree first", cli_directory,
	  FIELD(annotate.source_dir) },
	{ 'M', "disassembler-style", "STYLE", "for x86: att (the default) or intel", parse_style,
	  FIELD(annotate.intel), CLI_CHOICES(styles) },
	CLI_FORMAT_OPTION(struct settings, format),
	{ 0, "source", NULL, NULL, cli_switch_off, FIELD(no_source) },
	CLI_COLOUR_OPTION,
	CLI_IGNORED(0, "stdio"),
	CLI_IGNORED(0, "stdio2"),
	CLI_IGNORED('l', "print-line"),
	CLI_IGNORED('n', "show-nr-samples"),
	CLI_IGNORED('P', "full-paths"),
	CLI_IGNORED(0, "skip-missing"),
	CLI_IGNORED(0, "group"),
	{},
};

static int gather(struct settings *settings, struct wm_annotator *annotator, struct wm_error *err)
{
	struct wm_profile *profile = annotator->profile;
	WM_CLEANUP(wm_call_tree_free) struct wm_call_tree events = {};
	WM_CLEANUP(wm_tally_free) struct wm_tally tally = {};
	int rc = wm_profile_tally(profile, &events, &tally, err);

	cli_progress_clear(&settings->reading.progress);
	if (rc < 0)
		return rc;

	uint32_t event = wm_profile_main_event(profile, &events);

	if (event == WM_NONE)
		return wm_fail(err, ENODATA, "%s: there are no samples%s", settings->reading.path,
			       wm_profile_is_filtered(profile) ? " that pass the filters" : "");
	settings->listing.event = &wm_profile_header(profile)->events.items[event];
	return wm_annotator_take_tally(annotator, &events, &tally, event);
}

static int list_matches(const struct settings *settings, const struct wm_annotator *annotator,
			const wm_function_list *matches, struct wm_error *err)
{
	for (size_t i = 0; i < WM_MIN(matches->count, (size_t)MOST_MATCHES_LISTED); i++)
		cli_say("%6.2f%% self  %s  in %s",
			wm_percent(matches->items[i]->self.period, annotator->total.period),
			matches->items[i]->key.name, matches->items[i]->key.dso);
	return wm_fail(err, EINVAL, "'%s' may mean %zu functions: give more of the name, or --dso",
		       settings->function, matches->count);
}

static int write_annotation(struct settings *settings, struct wm_out *out, struct wm_error *err)
{
	WM_CLEANUP(wm_annotator_free)
	struct wm_annotator annotator = { settings->reading.profile, settings->annotate };
	WM_CLEANUP(wm_annotation_free) struct wm_annotation annotation = {};
	WM_AUTO_VEC wm_function_list matches = {};
	int rc = gather(settings, &annotator, err);

	if (rc < 0)
		return rc;
	rc = wm_annotator_find(&annotator, settings->function, &settings->place, &matches, err);
	if (rc < 0)
		return wm_error_prefix(err, rc, "%s", settings->reading.path);
	if (matches.count > 1)
		return list_matches(settings, &annotator, &matches, err);
	rc = wm_annotate(&annotator, matches.items[0], &annotation);
	if (rc < 0)
		return rc;
	if (settings->format == WM_FORMAT_TEXT)
		wm_annotation_write_text(&annotation, &settings->listing, out);
	else if (settings->format == WM_FORMAT_JSON)
		wm_annotation_write_json(&annotation, &settings->listing, out);
	else
		wm_annotation_write_csv(&annotation, &settings->listing, out);
	return 0;
}

/* A function is often named as a program or a folder is, but hardly ever as perf.data.1 is. */
static bool names_recording(const char *operand)
{
	return strcmp(operand, "-") == 0 || (strpbrk(operand, "./") && access(operand, F_OK) == 0);
}

static void settle(const struct cli_command *command, char **operands, struct settings *settings)
{
	struct wm_profile_options *asked = &settings->reading.options;
	bool only_names_file = operands[0] && !operands[1] && !settings->reading.path &&
			       names_recording(operands[0]);

	if (!settings->function && operands[0] && !only_names_file)
		settings->function = *operands++;
	if (settings->no_source && settings->no_assembly)
		cli_usage_error(command, "--no-source and --no-asm leave nothing to list");
	cli_reading_prepare(&settings->reading, command, operands);
	asked->names.lines = true;
	settings->place.dsos = asked->filter.dsos;
	asked->filter.dsos = (wm_word_vec){};
	settings->annotate.source = settings->listing.lines = !settings->no_source;
	settings->annotate.assembly = !settings->no_assembly;
	settings->listing.width = cli_screen().columns;
}

static int run(const struct cli_command *command, char **argv)
{
	struct settings settings = {};
	WM_AUTO_OUT struct wm_out out = WM_OUT_FD(STDOUT_FILENO);
	struct wm_error err = {};

	settle(command, cli_parse(command, argv, &settings), &settings);

	int rc = cli_reading_open(&settings.reading, &err);

	if (rc == 0)
		rc = write_annotation(&settings, &out, &err);
	wm_vec_free(&settings.place.dsos);
	return cli_reading_finish(&settings.reading, &out, rc, &err);
}

const struct cli_command cli_annotate_command = {
	.name = "annotate",
	.summary = "show a function's source and instructions, with their samples",
	.operands = "[FUNCTION] [FILE]",
	.description = "Show where in a function its samples fell, by source line and by "
		       "instruction. Without FUNCTION, the hottest. A name may leave out its "
		       "scope; --dso chooses among functions of one name.",
	.examples = "waymark annotate                    # the hottest function in perf.data\n"
		    "waymark annotate parse_line --no-asm\n"
		    "waymark annotate Table::find -M intel --source-dir ~/src/db",
	.groups = { { "Options", options }, CLI_READING_GROUPS(struct settings) },
	.run = run,
};

#include "analysis/script/script.h"
#include "cli/args/values.h"
#include "cli/commands/record_options.h"
#include "cli/file_facts.h"
#include "cli/filter_checks.h"
#include "cli/perf/elsewhere.h"

#define FIELD(name) offsetof(struct settings, script.name)

enum { HELP_WIDTH = 80 };

struct settings {
	struct cli_reading reading;
	struct wm_script_options script;
	struct cli_file_facts facts;
};

static void settings_free(struct settings *settings)
{
	wm_vec_free(&settings->script.cpus);
	wm_vec_free(&settings->script.functions);
}

static int parse_fields(const char *text, void *field, struct wm_error *err)
{
	return wm_fields_parse(text, field, err);
}

static const struct cli_option options[] = {
	{ 'F', "fields", "FIELD,...", "just these fields; or with + and -, changes to the default",
	  parse_fields, FIELD(fields) },
	{ 'G', "hide-call-graph", NULL, "a line for each sample, without its stack", cli_switch,
	  FIELD(hide_stacks) },
	{ 0, "max-stack", "N", "only the innermost N addresses of each stack", cli_positive,
	  FIELD(max_stack) },
	{ 0, "ns", NULL, "times in nanoseconds", cli_switch, FIELD(nanoseconds) },
	{ 0, "show-task-events", NULL, "also forks, exits and thread names", cli_switch,
	  FIELD(show.tasks) },
	{ 0, "show-mmap-events", NULL, "also mappings", cli_switch, FIELD(show.mappings) },
	{ 0, "show-switch-events", NULL, "also context switches, waits and wake-ups", cli_switch,
	  FIELD(show.switches) },
	{ 0, "show-lost-events", NULL, "also where samples were lost", cli_switch,
	  FIELD(show.losses) },
	{ 0, "show-all-events", NULL, "records of every type", cli_switch, FIELD(show.all) },
	{ 'c', "", "NAME,...", NULL, cli_names,
	  offsetof(struct settings, reading.options.filter.comms) },
	{ 'C', "cpu", "CPU,...", NULL, cli_cpus, FIELD(cpus) },
	{ 'S', "symbols", "FUNCTION,...", NULL, cli_names, FIELD(functions) },
	{ 0, "reltime", NULL, NULL, cli_switch, FIELD(since_first) },
	{ 0, "deltatime", NULL, NULL, cli_switch, FIELD(since_previous) },
	CLI_IGNORED('a', "all-cpus"),
	CLI_IGNORED(0, "full-source-path"),
	CLI_IGNORED(0, "show-kernel-path"),
	{},
};

static void write_fields(struct wm_out *out)
{
	size_t column = HELP_WIDTH;

	wm_out_text(out, "\nFields:");
	for (enum wm_field field = 0; field < WM_FIELD_COUNT; field++) {
		size_t width = 1 + strlen(wm_field_name(field));

		if (column + width > HELP_WIDTH) {
			wm_out_text(out, "\n ");
			column = 1;
		}
		wm_out_printf(out, " %s", wm_field_name(field));
		column += width;
	}
	wm_out_char(out, '\n');
}

static int run(const struct cli_command *command, char **argv)
{
	WM_AUTO_OUT struct wm_out out = WM_OUT_FD(STDOUT_FILENO);
	WM_CLEANUP(settings_free) struct settings settings = {};
	struct wm_error err = {};
	char **operands = cli_parse(command, argv, &settings);

	if (operands[0] && operands[1] &&
	    (strcmp(operands[0], "report") == 0 || strcmp(operands[0], "record") == 0))
		cli_usage_error(command, "'%s' is perf's: %s", operands[0],
				cli_instead_of_option(command->name, 's', ""));
	cli_reading_prepare(&settings.reading, command, operands);
	if (cli_wants_only_facts(settings.facts))
		return cli_show_file_facts(&settings.reading, settings.facts, WM_FORMAT_TEXT);
	settings.script.header = settings.facts.header;
	wm_script_prepare(&settings.script, &settings.reading.options);
	cli_reading_streams_output(&settings.reading);

	int rc = cli_reading_open(&settings.reading, &err);

	if (rc == 0)
		rc = wm_script_write(settings.reading.profile, &settings.script, &out, &err);
	if (rc == 0 && wm_profile_is_filtered(settings.reading.profile))
		cli_warn_if_empty(settings.reading.profile);
	return cli_reading_finish(&settings.reading, &out, rc, &err);
}

const struct cli_command cli_script_command = {
	.name = "script",
	.summary = "print every sample and signpost as text",
	.operands = "[FILE]",
	.description =
		"Print every sample and signpost in time order, in the layout of perf script. "
		"By default a sample shows what was recorded for it.",
	.write_more_help = write_fields,
	.examples = "waymark script | less\n"
		    "waymark script -G -F +pid,+srcline --time 2s,2.1s\n"
		    "waymark script --show-switch-events --span request --slower-than 20ms\n"
		    "perf record -e sched:sched_switch -o - -- make | waymark script -",
	.groups = { { "Options", options },
		    CLI_READING_GROUPS(struct settings),
		    { NULL, cli_file_fact_options, offsetof(struct settings, facts) } },
	.run = run,
};

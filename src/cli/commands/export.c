#include "formats/export.h"
#include "base/text/units.h"
#include "cli/args/values.h"
#include "cli/destination.h"
#include "cli/filter_checks.h"
#include "cli/reading.h"

struct settings {
	struct cli_reading reading;
	const struct wm_export_format *format;
	const char *output;
	enum wm_perfcore_types types;
};

static int parse_format(const char *text, void *field, struct wm_error *err)
{
	int choice = cli_choose(text, CLI_CHOICES(wm_export_formats), err);

	if (choice >= 0)
		*(const struct wm_export_format **)field = &wm_export_formats[choice];
	return WM_MIN(choice, 0);
}

static const char *const perfcore_types[] = { "all", "loadable", NULL };

static int parse_types(const char *text, void *field, struct wm_error *err)
{
	int choice = cli_choose(text, CLI_CHOICES(perfcore_types), err);

	*(enum wm_perfcore_types *)field = choice ? WM_PERFCORE_LOADABLE : WM_PERFCORE_ALL;
	return WM_MIN(choice, 0);
}

static const struct cli_option options[] = {
	{ 0, "format", "FORMAT", "one of those above (default: by the output's extension)",
	  parse_format, offsetof(struct settings, format), CLI_CHOICES(wm_export_formats) },
	{ 'o', "output", "FILE", "where to write (default standard output)", cli_text,
	  offsetof(struct settings, output) },
	{ 'C', "cpu", "CPU", "for aux: whose trace to write", cli_ids,
	  offsetof(struct settings, reading.options.filter.trace_cpus) },
	{ 0, "perfcore-types", "WHICH",
	  "all, with context switches; or loadable, for only those that SerenityOS's "
	  "Profiler knows",
	  parse_types, offsetof(struct settings, types), CLI_CHOICES(perfcore_types) },
	CLI_MEASURE_OPTION(struct settings),
	{},
};

static void settle_format(const struct cli_command *command, struct settings *settings)
{
	if (settings->output && strcmp(settings->output, "-") == 0)
		settings->output = NULL;
	if (settings->output && !settings->format)
		settings->format = wm_export_format_of(settings->output);
	if (!settings->format && settings->output && wm_ends_with(settings->output, ".json"))
		cli_usage_error(command, "several formats are JSON: say --format firefox, chrome, "
					 "speedscope or perfcore");
	if (!settings->format)
		cli_usage_error(command, "say which format: --format folded, say, or -o flame.svg");
	if (settings->reading.options.filter.trace_cpus.count &&
	    settings->format->write != wm_export_aux)
		cli_usage_error(command, "--cpu is only for --format aux");
	if (settings->types && settings->format->write != wm_export_perfcore)
		cli_usage_error(command, "--perfcore-types is only for --format perfcore");
	if (settings->format->binary && !settings->output && isatty(STDOUT_FILENO))
		cli_usage_error(command, "%s is binary: name a file with -o",
				settings->format->name);
}

static int write_export(struct settings *settings, struct wm_error *err)
{
	WM_CLEANUP(cli_destination_free) struct cli_destination destination;
	int rc = cli_destination_open(
		&destination, settings->output,
		CLI_SOURCES(settings->format->private ? "" : settings->reading.path), err);

	if (rc < 0)
		return rc;
	rc = settings->types
		     ? wm_export_perfcore_of(settings->reading.profile, settings->types,
					     &destination.out, err)
		     : settings->format->write(settings->reading.profile, &destination.out, err);
	return rc < 0 ? rc : cli_destination_commit(&destination, err);
}

/* Only a perf.data tells its reader of losses. */
static void warn_of_losses(struct cli_reading *reading)
{
	uint64_t lost = wm_reader_totals(wm_profile_reader(reading->profile))->lost;

	if (lost)
		wm_warn(&reading->warnings, "%s lost %s records, so totals may be too low",
			wm_reader_name(wm_profile_reader(reading->profile)),
			wm_count_text(lost).text);
}

static int run(const struct cli_command *command, char **argv)
{
	struct settings settings = {};
	struct wm_error err = {};

	cli_reading_prepare(&settings.reading, command, cli_parse(command, argv, &settings));
	settle_format(command, &settings);
	cli_refuse_to_overwrite(command, settings.reading.path, settings.output);
	settings.reading.options.all_records = settings.format->all_records;
	settings.reading.options.names.lines = settings.format->lines;
	if (settings.format->prepare)
		settings.format->prepare(&settings.reading.options);

	int rc = cli_reading_open(&settings.reading, &err);

	if (rc == 0)
		rc = write_export(&settings, &err);
	if (rc == 0 && settings.format->write != wm_export_aux)
		cli_warn_if_empty(settings.reading.profile);
	if (rc == 0 && !settings.format->private)
		warn_of_losses(&settings.reading);
	return cli_reading_finish(&settings.reading, NULL, rc, &err);
}

static void write_formats(struct wm_out *out)
{
	wm_out_text(out, "\nFormats:\n");
	for (const struct wm_export_format *format = wm_export_formats; format->name; format++)
		wm_out_printf(out, "  %-12s%-19s%s\n", format->name, format->patterns[0] ?: "",
			      format->summary);
}

const struct cli_command cli_export_command = {
	.name = "export",
	.summary = "write a flame graph, or another tool's format",
	.operands = "[FILE]",
	.description = "Write a recording in another format.",
	.write_more_help = write_formats,
	.examples = "waymark export -o flame.svg\n"
		    "waymark export --format folded --comm worker > worker.folded\n"
		    "waymark export huge.data -o small.data   # stack copies become call chains",
	.groups = { { "Options", options }, CLI_READING_GROUPS(struct settings) },
	.run = run,
};

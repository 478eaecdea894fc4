#include "cli/args/values.h"
#include "cli/file_facts.h"

struct settings {
	struct cli_reading reading;
	enum wm_table_format format;
	bool dump;
};

static const struct cli_option options[] = {
	{ 'D', "dump-raw-trace", NULL,
	  "each record as it is stored: time, offset, size, fields, bytes", cli_switch,
	  offsetof(struct settings, dump) },
	CLI_FORMAT_OPTION(struct settings, format),
	{},
};

static int run(const struct cli_command *command, char **argv)
{
	struct settings settings = {};

	cli_reading_prepare(&settings.reading, command, cli_parse(command, argv, &settings));
	if (settings.dump && settings.format != WM_FORMAT_TEXT)
		cli_usage_error(command, "a dump is always text");
	return cli_show_file_facts(&settings.reading,
				   (struct cli_file_facts){ .dump = settings.dump },
				   settings.format);
}

const struct cli_command cli_info_command = {
	.name = "info",
	.summary = "show what a recording holds",
	.operands = "[FILE]",
	.description = "Show what a recording holds: the machine and command behind it, its "
		       "events, how many records of each type, and whether it is whole.",
	.examples = "waymark info\n"
		    "waymark info --format json old.data\n"
		    "waymark info -D | less",
	.groups = { { "Options", options }, CLI_INPUT_GROUP(struct settings) },
	.run = run,
};

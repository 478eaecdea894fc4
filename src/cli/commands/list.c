#include "cli/args/values.h"
#include "cli/commands/doctor_events.h"

struct settings {
	enum wm_table_format format;
};

static CLI_PARSER(parse_json)
{
	return cli_format("json", field, err);
}

static const struct cli_option options[] = {
	CLI_FORMAT_OPTION(struct settings, format),
	{ 'j', "json", NULL, NULL, parse_json, offsetof(struct settings, format) },
	CLI_IGNORED('d', "desc"),
	CLI_IGNORED(0, "no-desc"),
	CLI_IGNORED('v', "long-desc"),
	CLI_IGNORED(0, "details"),
	{},
};

static int run(const struct cli_command *command, char **argv)
{
	static const char *const kinds[][2] = { { "hw", "hardware" },
						{ "sw", "software" },
						{ "hwcache", "cache" } };
	struct settings settings = {};
	char **operands = cli_parse(command, argv, &settings);
	const char *pattern = operands[0] ?: "";

	if (operands[0] && operands[1])
		cli_usage_error(command, "list takes one pattern; put wildcards in quotes");
	for (size_t i = 0; i < WM_COUNT(kinds); i++)
		if (strcmp(pattern, kinds[i][0]) == 0)
			pattern = kinds[i][1];
	return cli_list_events(pattern, settings.format);
}

const struct cli_command cli_list_command = {
	.name = "list",
	.summary = "list the events that can be counted and sampled here",
	.operands = "[PATTERN]",
	.description = "List the events that -e takes here: all, those of a kind, or those with "
		       "PATTERN in their name.",
	.examples = "waymark list\n"
		    "waymark list software\n"
		    "sudo waymark list 'sched:*'",
	.groups = { { "Options", options } },
	.run = run,
};

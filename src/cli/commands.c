#include "cli/commands.h"

#define ADDRESS(name) &cli_##name##_command,

const struct cli_command *const cli_commands[] = { CLI_COMMANDS(ADDRESS) NULL };

const struct cli_command cli_overview = {
	.description =
		"A Linux profiler: whole stacks from ordinary programs, in a standard perf.data.",
	.examples = "waymark record -- ./server\n"
		    "waymark report\n"
		    "waymark export -o flame.svg",
};

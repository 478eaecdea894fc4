/* Every command, in the order that help lists them. */
#pragma once

#include "cli/args/command.h"

/* clang-format off */
#define CLI_COMMANDS(X) \
	X(record) \
	X(top) \
	X(stat) \
	X(report) \
	X(script) \
	X(annotate) \
	X(diff) \
	X(info) \
	X(maps) \
	X(spans) \
	X(explain) \
	X(locks) \
	X(probes) \
	X(mark) \
	X(view) \
	X(export) \
	X(fleet) \
	X(list) \
	X(doctor) \
	/* end */
/* clang-format on */

#define CLI_DECLARE(name) extern const struct cli_command cli_##name##_command;
CLI_COMMANDS(CLI_DECLARE)

/* Ends with NULL. */
extern const struct cli_command *const cli_commands[];
/* The program as a whole: only a description and examples. */
extern const struct cli_command cli_overview;

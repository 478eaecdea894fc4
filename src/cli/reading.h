/*
 * What all commands that read a recording share: its name, the filters, and where names come from.
 */
#pragma once

#include "cli/args/command.h"
#include "cli/terminal/terminal.h"
#include "profile/profile.h"

struct cli_reading {
	const char *path;
	bool no_inline;
	bool full_names;
	struct wm_profile_options options;

	struct wm_warnings warnings;
	struct cli_progress progress;
	struct wm_profile *profile;
};

extern const struct cli_option cli_input_options[];
extern const struct cli_option cli_filter_options[];
extern const struct cli_option cli_name_options[];

/* For a command whose settings have a struct cli_reading named reading. */
#define CLI_INPUT_GROUP(type)                                    \
	{                                                        \
		NULL, cli_input_options, offsetof(type, reading) \
	}
#define CLI_READING_GROUPS(type)                                                           \
	CLI_INPUT_GROUP(type), { "Filters", cli_filter_options, offsetof(type, reading) }, \
	{                                                                                  \
		"Names", cli_name_options, offsetof(type, reading)                         \
	}

cli_parser cli_measure; /* enum wm_measure */
extern const char *const cli_measure_names[];

/* For such a command, if it is built on wm_profile_summarise. */
#define CLI_MEASURE_OPTION(type)                                                                   \
	{                                                                                          \
		0, "measure", "WHAT",                                                              \
			"cpu (the default), off-cpu for the waits, or wall for both; after "       \
			"record --heap, allocated, allocations, peak, leaked, or live at the end " \
			"of --time",                                                               \
			cli_measure, offsetof(type, reading.options.measure),                      \
			CLI_CHOICES(cli_measure_names)                                             \
	}

/* Adds what the environment says: perf's build-id cache, and debuginfod. */
void cli_complete_lookup(struct wm_lookup *lookup, struct wm_warnings *warnings);

/* Settles the path and the options. Exits on wrong usage. */
void cli_reading_prepare(struct cli_reading *reading, const struct cli_command *command,
			 char **operands);
/* For a command that writes as it reads: on a terminal, its output shows the progress. */
void cli_reading_streams_output(struct cli_reading *reading);
int cli_reading_open(struct cli_reading *reading, struct wm_error *err);

/*
 * Ends a command whose work gave rc: flushes out (which may be NULL) to standard output, says what
 * went wrong, frees reading, and returns the exit status.
 */
int cli_reading_finish(struct cli_reading *reading, struct wm_out *out, int rc,
		       struct wm_error *err);

/*
 * A program of the build, which writes the man pages and the shells' completion from the same
 * tables as --help.
 */
#pragma once

#include "cli/commands.h"

/* The command's options that help shows, one after another. Zero-initialise the position. */
struct manual_position {
	size_t group;
	size_t index;
};

const struct cli_option *manual_next_option(const struct cli_command *command,
					    struct manual_position *position);

/* What a shell should offer as an option's value. */
enum manual_value {
	MANUAL_SWITCH,
	MANUAL_TEXT,
	MANUAL_FILE,
	MANUAL_DIRECTORY,
	MANUAL_PID,
	MANUAL_USER,
	MANUAL_CHOICE
};

/* For a choice, words receives the alternatives, with spaces between them. */
enum manual_value manual_value_of(const struct cli_option *option, struct wm_out *words);

/* Operands such as "init|push [FILE]" begin with a verb. Writes the verbs likewise, if so. */
bool manual_verbs_of(const struct cli_command *command, struct wm_out *words);

void manual_write_overview(struct wm_out *out);
void manual_write_page(const struct cli_command *command, struct wm_out *out);
void manual_write_bash(struct wm_out *out);
void manual_write_zsh(struct wm_out *out);

/*
 * Where a command's result goes: standard output, or a file that is replaced only by a whole
 * result.
 */
#pragma once

#include "cli/command.h"

struct cli_destination {
	struct wm_out out;
	const char *path; /* NULL for standard output */
	char *temporary;  /* NULL when writing in place */
};

/* Free it even on failure. */
int cli_destination_open(struct cli_destination *destination, const char *path, bool private,
			 struct wm_error *err);
int cli_destination_commit(struct cli_destination *destination, struct wm_error *err);
void cli_destination_free(struct cli_destination *destination);

/* Exits if output, which may be NULL, is the file input. */
void cli_refuse_to_overwrite(const struct cli_command *command, const char *input,
			     const char *output);

/*
 * Where a command's result goes: standard output, or a file that is replaced only by a whole
 * result. The file is no more open than what it was made from, nor than the file that it replaces.
 */
#pragma once

#include "base/os/output_path.h"
#include "cli/args/command.h"

struct cli_destination {
	struct wm_out out;
	const char *path; /* NULL for standard output */
	struct wm_output_path place;
	bool replaces;                /* else it is a device, a pipe, or in its place already */
	char temporary[NAME_MAX + 1]; /* empty while the new file has no name */
};

/* For a result that holds no secrets. */
#define CLI_NO_SOURCES ((const char *const[]){ NULL })
/* The paths that a result is made from. "-" is standard input, and "" is something private. */
#define CLI_SOURCES(...) ((const char *const[]){ __VA_ARGS__, NULL })

/* Free it even on failure. */
int cli_destination_open(struct cli_destination *destination, const char *path,
			 const char *const *sources, struct wm_error *err);
/* The same for adding to a file, which is created if need be. */
int cli_destination_append(struct cli_destination *destination, const char *path,
			   struct wm_error *err);
/* Puts the file in its place. More may be written and committed after that. */
int cli_destination_commit(struct cli_destination *destination, struct wm_error *err);
void cli_destination_free(struct cli_destination *destination);

/*
 * Returns a descriptor for standard output, which is then the caller's alone: what a command prints
 * goes to standard error.
 */
int cli_take_standard_output(void);

/* Exits if output, or standard output for NULL, is the recording input or a part of it. */
void cli_refuse_to_overwrite(const struct cli_command *command, const char *input,
			     const char *output);

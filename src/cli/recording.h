/* What the commands that run a recorder share: signals, and the end of the recorded command. */
#pragma once

#include "record/recorder.h"

/* From here on, SIGINT, SIGTERM and SIGHUP stop the recorder, and SIGUSR2 asks it for a file. */
int cli_create_recorder(struct wm_record_options *options, struct wm_recorder **recorder,
			struct wm_error *err);
/* Call it before the recorder is freed. */
void cli_release_signals(void);
bool cli_was_interrupted(void);

/* Tells the command to end, and waits a little. Returns the signal if it was our own idea, or 0. */
int cli_end_command(struct wm_command *command);
/* Releases the signals, waits without end, and gives the exit status to pass on. */
int cli_await_command(struct wm_command *command, int own_signal);

/* The values of --source and of WAYMARK_SOURCE, into a wm_source_choice. */
extern const char *const cli_sources[3];
int cli_parse_source(const char *text, void *field, struct wm_error *err);

/* Messages on standard error, and what there is to know about standard output. */
#pragma once

#include "base/error.h"
#include "base/out.h"

/* One line, after "waymark: ". Names in it cannot send escape sequences. */
WM_PRINTF(1, 2) void cli_say(const char *format, ...);
/* Says why something failed, and returns the exit status for that. */
int cli_fail(const struct wm_error *err, int rc);
/* From now on, warnings and summaries are left unsaid. Failures never are. */
void cli_keep_quiet(void);
bool cli_is_quiet(void);
/* Says them, and forgets them. */
void cli_say_warnings(struct wm_warnings *warnings);

/* Flushes out, to path or else standard output, and returns the exit status. */
int cli_finish_output(struct wm_out *out, const char *path);

/* Zeros if standard output is not a terminal. */
struct cli_screen {
	size_t columns;
	size_t rows;
};

struct cli_screen cli_screen(void);

/* A line on a terminal that appears once a read has taken a while. Zero-initialised is ready. */
struct cli_progress {
	uint64_t next_time;
	bool shown;
};

/* context is a struct cli_progress. */
void cli_progress_update(void *context, uint64_t done, uint64_t total);
void cli_progress_clear(struct cli_progress *progress);

/* What perf's users expect of the events that they name. */
#pragma once

#include "cli/args/command.h"
#include "record/options.h"

/* The modes that --all-user and --all-kernel give to every event. Zero-initialised is none. */
struct cli_modes {
	const char *modifier;
};

extern const struct cli_option cli_mode_options[]; /* of a struct cli_modes */
cli_parser cli_user_mode;                          /* struct cli_modes */
cli_parser cli_kernel_mode;

/* An event's own modifiers prevail. */
int cli_apply_modes(struct cli_modes modes, wm_event_specs *events, struct wm_error *err);

/* perf's spellings of record, of a struct wm_record_options. */
extern const struct cli_option cli_perf_record_options[];
cli_parser cli_frequency; /* uint64_t, from a number or "max" */

/* Applies the modes, and puts a clock in the place of cycles where those cannot be counted. */
int cli_settle_events(struct cli_modes modes, struct wm_record_options *options,
		      struct wm_error *err);

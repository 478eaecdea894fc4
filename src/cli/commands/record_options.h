/* The options of record. Their fields are those of a struct wm_record_options. */
#pragma once

#include "cli/args/command.h"
#include "record/options.h"

cli_parser cli_events; /* wm_event_specs */
cli_parser cli_cpus;   /* wm_u32_vec */

extern const struct cli_option cli_record_options[];
extern const struct cli_option cli_target_options[];
extern const struct cli_option cli_activity_options[];
extern const struct cli_option cli_sampling_options[];
extern const struct cli_option cli_flight_options[];
extern const struct cli_option cli_throughput_options[];

/* Exits if they do not go together. */
void cli_check_record_options(const struct cli_command *command,
			      const struct wm_record_options *options);
void cli_free_record_options(struct wm_record_options *options);

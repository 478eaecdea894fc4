/* The options of stat. */
#pragma once

#include "cli/perf/sampling.h"
#include "stat/output.h"
#include "stat/run.h"

#define CLI_STAT_SEPARATOR "--vs"

struct cli_stat_settings {
	struct wm_stat_options options;
	wm_event_specs events;
	struct cli_modes modes;
	bool detailed;
	bool only_times;
	uint64_t runs;
	uint64_t intervals; /* after which to stop */
	bool syncs;         /* before each run */
	const char *before; /* shell commands around each run */
	const char *after;

	const char *output;
	bool appends;
	uint64_t descriptor; /* in place of standard error; or 0 */
	enum wm_table_format format;
	bool format_given;
	struct wm_stat_perf_layout perf;
};

extern const struct cli_option cli_stat_options[];
extern const struct cli_option cli_stat_target_options[];
extern const struct cli_option cli_perf_stat_options[];

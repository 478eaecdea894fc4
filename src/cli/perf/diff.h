/* perf's spellings of diff. */
#pragma once

#include "cli/args/command.h"

extern const struct cli_option cli_perf_diff_options[]; /* of a struct cli_reading */

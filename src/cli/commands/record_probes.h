/* The options of record that make spans. Their fields are those of a struct wm_record_options. */
#pragma once

#include "cli/args/command.h"

extern const struct cli_option cli_probe_options[];

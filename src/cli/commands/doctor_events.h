/* doctor --events. */
#pragma once

#include "base/text/grid.h"

/* pattern is "" for all of them. Returns the exit status. */
int cli_list_events(const char *pattern, enum wm_table_format format);

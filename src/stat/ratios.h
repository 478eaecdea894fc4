/* What counts say in relation to each other, such as instructions for each cycle. */
#pragma once

#include "stat/rows.h"

void wm_stat_add_ratios(struct wm_stat_row *rows, const wm_counted_events *events);

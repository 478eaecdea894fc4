/* What stat has measured: for each command its runs, and in each run a value for each row. */
#pragma once

#include "stat/rows.h"

/* Adds a run: what each event counted in it, and the times, NaN where unknown. */
int wm_stat_add_run(struct wm_stat_series *series, const wm_counted_events *events,
		    const struct wm_count *counts, bool cpu_wide,
		    const double times[WM_STAT_TIMES]);

/* wm_stat_row_count rows for the caller to free, or NULL. They borrow from events. */
struct wm_stat_row *wm_stat_summarise(const struct wm_stat_series *series,
				      const wm_counted_events *events);

/* The rows of a table of counts. */
#pragma once

#include "stat/counting.h"
#include "stat/statistics.h"

/* These rows follow those of the events. */
enum wm_stat_time { WM_STAT_ELAPSED, WM_STAT_USER, WM_STAT_SYSTEM, WM_STAT_TIMES };

struct wm_stat_value {
	struct wm_count count; /* as it was read */
	double value;          /* in the row's unit; NaN if it was not counted */
	bool scaled;
};

/* Zero-initialised has no runs. */
struct wm_stat_series {
	const char *label;
	WM_VEC(struct wm_stat_value) values; /* run after run */
	size_t runs;
	int status; /* of the first run that failed, or 0 */
};

/* A row over all the runs of a series. */
struct wm_stat_row {
	const char *name;
	const char *unit; /* "ns", a PMU's own, or "" */
	bool shown;
	bool supported;
	struct wm_moments moments; /* of the runs in which it was counted */
	struct wm_count total;
	bool scaled;
	double ratio;
	const char *ratio_unit; /* NULL without a ratio */
};

static inline size_t wm_stat_row_count(const wm_counted_events *events)
{
	return events->count + WM_STAT_TIMES;
}

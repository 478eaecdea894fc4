/* Writes stat's results: any intervals as they end, then the totals. */
#pragma once

#include "base/text/grid.h"
#include "base/text/json.h"
#include "stat/results.h"

struct wm_stat_output {
	enum wm_table_format format;
	const wm_counted_events *events;
	struct wm_out *out;
	/* With either of the first two, perf's layout takes the format's place. */
	struct wm_stat_perf_layout {
		const char *separator;
		bool json;
		bool summary;    /* totals follow the intervals */
		bool only_times; /* the clock is counted unasked, and has no row */
		unsigned times;  /* a bit for each wm_stat_time that follows the events */
		const char *cgroup;
	} perf;

	struct wm_json json;
	bool begun;
};

/* perf has the times among its events. */
extern const char *const wm_stat_perf_time_names[WM_STAT_TIMES];

static inline bool wm_stat_is_like_perf(const struct wm_stat_perf_layout *layout)
{
	return layout->separator || layout->json;
}

/* It flushes. */
int wm_stat_write_interval(struct wm_stat_output *output, const struct wm_stat_series *interval,
			   uint64_t time);
/* The first series is what the others are compared with. */
int wm_stat_write_totals(struct wm_stat_output *output, const struct wm_stat_series *series,
			 size_t count);

/* What each format is given. */
struct wm_stat_table {
	const struct wm_stat_series *series;
	struct wm_stat_row *rows;
};

/* time is 0 for totals. */
void wm_stat_perf_rows(const struct wm_stat_output *output, const struct wm_stat_table *table,
		       uint64_t time);
void wm_stat_text_interval(struct wm_stat_output *output, const struct wm_stat_row *rows,
			   uint64_t time);
void wm_stat_text_totals(struct wm_stat_output *output, const struct wm_stat_table *tables,
			 size_t count);

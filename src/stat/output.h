/* Writes stat's results: any intervals as they end, then the totals. */
#pragma once

#include "base/text/grid.h"
#include "base/text/json.h"
#include "stat/results.h"

struct wm_stat_output {
	enum wm_table_format format;
	const wm_counted_events *events;
	struct wm_out *out;

	struct wm_json json;
	bool begun;
};

/* Suits wm_stat_options, with a struct wm_stat_output as context. It flushes. */
int wm_stat_write_interval(void *context, const struct wm_stat_series *interval, uint64_t time);
/* The first series is what the others are compared with. */
int wm_stat_write_totals(struct wm_stat_output *output, const struct wm_stat_series *series,
			 size_t count);

/* What each format is given. */
struct wm_stat_table {
	const struct wm_stat_series *series;
	struct wm_stat_row *rows;
};

void wm_stat_text_interval(struct wm_stat_output *output, const struct wm_stat_row *rows,
			   uint64_t time);
void wm_stat_text_totals(struct wm_stat_output *output, const struct wm_stat_table *tables,
			 size_t count);

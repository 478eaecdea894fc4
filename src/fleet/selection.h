/* What a query and an explanation share: the recordings that match, and their stacks' names. */
#pragma once

#include "fleet/merged.h"
#include "fleet/server.h"
#include "profile/filter.h"

/* Zero-initialised takes everything. */
struct wm_fleet_filter {
	wm_word_vec labels; /* "NAME=VALUE"; of several with one name, any will do */
	uint64_t since;     /* wall-clock nanoseconds */
	uint64_t until;     /* the first that is left out; 0 for no end */
	const char *span;   /* these two mean what they do in struct wm_filter */
	uint64_t slower_than;
};

/* Zero-initialised but for the first four, with memory outputs, is ready. */
struct wm_selection {
	struct wm_server *server;
	const struct wm_fleet_filter *filter;
	struct wm_merged *merged;
	struct wm_warnings *warnings;
	/* Pieces of SQL */
	struct wm_out recordings; /* FROM on: a group for each recording that matches */
	struct wm_out days;       /* true of the partitions that hold their rows */
	struct wm_out pushes;     /* true of their rows */
};

void wm_selection_free(struct wm_selection *selection);

/* Fills in the pieces of SQL, and merged's sources. -ESRCH if no recording matches. */
int wm_selection_find(struct wm_selection *selection, struct wm_error *err);
/* " AND ..." for the filter's times. */
void wm_selection_write_times(const struct wm_selection *selection, const char *column,
			      struct wm_out *sql);
/*
 * A subquery with a row for each span of the filter's name whose two halves are in different
 * files: span, began, duration, and the three arrays of origins.
 */
void wm_selection_write_crossing(struct wm_selection *selection, struct wm_out *sql);

/* Gets the rows with these ids, each once. */
int wm_selection_fetch(struct wm_selection *selection, const char *columns_and_table,
		       wm_u64_vec *ids, wm_row_reader *take, void *context, struct wm_error *err);
/* Completes merged's stacks and frames. */
int wm_selection_fetch_names(struct wm_selection *selection, struct wm_error *err);

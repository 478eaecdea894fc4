/* What top shows, and what its keys do. */
#pragma once

#include "cli/terminal/display.h"
#include "profile/recent.h"

struct cli_top_view {
	const struct wm_recent *recent;

	/* For the heading. event is NULL until recording has begun. */
	const struct wm_event *event;
	uint64_t lost;
	char ending[64]; /* why there will be no more samples, or "" */

	bool paused;
	bool by_total;
	wm_u32_vec path; /* whose callers are shown */
	struct wm_ranking ranking;
	uint32_t chosen; /* a function; WM_NONE stays on the first row */
	size_t first_row;
	size_t rows_shown;
};

void cli_top_view_free(struct cli_top_view *view);

/* Takes in a change of the recent samples. */
int cli_top_view_update(struct cli_top_view *view);
int cli_top_view_press(struct cli_top_view *view, int key);
int cli_top_view_draw(struct cli_top_view *view, struct cli_display *display);

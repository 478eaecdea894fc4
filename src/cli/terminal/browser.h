/* The screen of top and of report --tui: functions, their callers and callees, and its keys. */
#pragma once

#include "cli/terminal/pager.h"
#include "profile/recent.h"

struct cli_search {
	char text[64];
};

struct cli_browser {
	const struct wm_recent *recent;
	struct wm_out heading; /* whole lines, which the owner keeps current */
	const char *own_keys;  /* the owner's, for the last line; or NULL */
	/* Writes a function's listing, or why it has none. May be NULL. */
	int (*annotate)(void *context, struct wm_recent_function_key function, size_t width,
			struct wm_out *out);
	void *context;

	bool quit;
	bool by_total;
	bool shows_samples;
	WM_VEC(struct cli_browser_step {
		uint32_t function;
		enum wm_direction direction;
		struct cli_search search; /* by which it was found */
	}) steps;
	struct wm_ranking_path path; /* the last steps, as far as they go one way */
	struct wm_ranking ranking;
	struct cli_search search;
	bool typing;
	uint32_t chosen; /* a function; WM_NONE stays on the first row */
	size_t first_row;
	size_t rows_shown;
	size_t columns;
	struct cli_pager listing; /* is shown while it has text */
};

#define CLI_BROWSER(samples)                                              \
	((struct cli_browser){ samples, WM_OUT_MEMORY, .chosen = WM_NONE, \
			       .listing = { WM_OUT_MEMORY } })

void cli_browser_free(struct cli_browser *browser);

/* Takes in a change of the samples. */
int cli_browser_update(struct cli_browser *browser);
int cli_browser_press(struct cli_browser *browser, int key);
int cli_browser_draw(struct cli_browser *browser, struct cli_display *display);
/* The same picture without keys, for output that is no display. */
void cli_browser_print(struct cli_browser *browser, struct cli_screen screen, struct wm_out *out);

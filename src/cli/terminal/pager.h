/* Text on the display, to scroll through. */
#pragma once

#include "cli/terminal/display.h"

/* Zero-initialised but for the text, which is in memory, shows its start. */
struct cli_pager {
	struct wm_out text;
	size_t first_line;
	size_t rows_shown;
};

void cli_pager_press(struct cli_pager *pager, int key);
int cli_pager_draw(struct cli_pager *pager, struct cli_display *display);

/* Where a key moves a position that goes up to last. Other keys leave it. */
size_t cli_move(size_t position, int key, size_t page, size_t last);

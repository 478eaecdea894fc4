/* The whole of the controlling terminal, through ncursesw, whatever the standard streams are. */
#pragma once

#include "cli/terminal/terminal.h"

struct cli_display;

/* Other keys are their characters. */
enum cli_key {
	CLI_KEY_NONE = -1,
	CLI_KEY_UP = 0x100,
	CLI_KEY_DOWN,
	CLI_KEY_PAGE_UP,
	CLI_KEY_PAGE_DOWN,
	CLI_KEY_HOME,
	CLI_KEY_END,
	CLI_KEY_ENTER,
	CLI_KEY_BACK,
	CLI_KEY_ERASE,
	CLI_KEY_OTHER, /* such as a change of size */
	CLI_KEY_HANG_UP,
};

enum cli_style { CLI_BOLD, CLI_REVERSE };

/* remedy is what to do without a terminal. */
int cli_display_open(struct cli_display **opened, const char *remedy, struct wm_error *err);
/* Gives the terminal back as it was. */
void cli_display_close(struct cli_display *display);

/* Readable when a key has been pressed. */
int cli_display_fd(const struct cli_display *display);
/* Does not wait. */
int cli_display_key(struct cli_display *display);

/* Begins a picture, which is shown when all its lines are there. */
struct cli_screen cli_display_clear(struct cli_display *display);
/* Up to count lines of text, which may be a user's. Each is shortened to fit. */
void cli_display_lines(struct cli_display *display, size_t row, size_t count, const char *text);
/* Of a row that has its text. */
void cli_display_style(struct cli_display *display, size_t row, enum cli_style style);
void cli_display_show(struct cli_display *display);

static inline size_t cli_count_lines(const char *text)
{
	size_t count = 0;

	for (; (text = strchr(text, '\n')); text++)
		count++;
	return count;
}

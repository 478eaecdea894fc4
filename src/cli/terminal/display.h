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
	CLI_KEY_ENTER,
	CLI_KEY_BACK,
	CLI_KEY_OTHER, /* such as a change of size */
	CLI_KEY_HANG_UP,
};

enum cli_style { CLI_PLAIN, CLI_BOLD, CLI_REVERSE };

int cli_display_open(struct cli_display **opened, struct wm_error *err);
/* Gives the terminal back as it was. */
void cli_display_close(struct cli_display *display);

/* Readable when a key has been pressed. */
int cli_display_fd(const struct cli_display *display);
/* Does not wait. */
int cli_display_key(struct cli_display *display);

/* Begins a picture, which is shown when all its lines are there. */
struct cli_screen cli_display_clear(struct cli_display *display);
/* text may be a user's, and is shortened to fit. */
void cli_display_line(struct cli_display *display, size_t row, enum cli_style style,
		      const char *text);
void cli_display_show(struct cli_display *display);

#include "cli/terminal/display.h"

#define NCURSES_NOMACROS
#include <curses.h>
#include <locale.h>
#include <poll.h>

#include "base/os/library.h"
#include "base/text/escape.h"

#define LIBRARY "libncursesw.so.6"
#define CALL(function, ...) WM_LOOK_UP(display->library, function)(__VA_ARGS__)

enum { ESCAPE = 27, DELETE = 127, ESCAPE_MILLISECONDS = 25 };

struct cli_display {
	void *library;
	FILE *terminal;
	SCREEN *screen;
	WINDOW *window;
};

static int start(struct cli_display *display, const char *remedy, struct wm_error *err)
{
	display->terminal = fopen("/dev/tty", "r+e");
	if (!display->terminal)
		return wm_fail(err, ENOTTY, "there is no terminal; %s", remedy);
	display->library = dlopen(LIBRARY, RTLD_LAZY);
	if (!display->library)
		return wm_fail(err, ENOTSUP, "ncurses (" LIBRARY ") is not installed");
	setlocale(LC_CTYPE, "");
	display->screen = CALL(newterm, NULL, display->terminal, display->terminal);
	if (!display->screen)
		return wm_fail(err, ENOTSUP,
			       "the terminal's type is unknown; set TERM, say to xterm");
	display->window = *WM_LOOK_UP(display->library, stdscr);
	CALL(cbreak);
	CALL(noecho);
	CALL(curs_set, 0);
	CALL(set_escdelay, ESCAPE_MILLISECONDS);
	CALL(keypad, display->window, true);
	CALL(nodelay, display->window, true);
	return 0;
}

int cli_display_open(struct cli_display **opened, const char *remedy, struct wm_error *err)
{
	struct cli_display *display = calloc(1, sizeof(*display));
	int rc = display ? start(display, remedy, err) : -ENOMEM;

	if (rc < 0)
		cli_display_close(display);
	else
		*opened = display;
	return rc;
}

/* The library stays, since it has signal handlers. */
void cli_display_close(struct cli_display *display)
{
	if (!display)
		return;
	if (display->screen) {
		CALL(endwin);
		CALL(delscreen, display->screen);
	}
	if (display->terminal)
		fclose(display->terminal);
	free(display);
}

int cli_display_fd(const struct cli_display *display)
{
	return fileno(display->terminal);
}

static bool has_hung_up(const struct cli_display *display)
{
	return poll(&(struct pollfd){ cli_display_fd(display) }, 1, 0) > 0;
}

int cli_display_key(struct cli_display *display)
{
	int key = CALL(wgetch, display->window);

	switch (key) {
	case ERR:
		return has_hung_up(display) ? CLI_KEY_HANG_UP : CLI_KEY_NONE;
	case KEY_UP:
		return CLI_KEY_UP;
	case KEY_DOWN:
		return CLI_KEY_DOWN;
	case KEY_PPAGE:
		return CLI_KEY_PAGE_UP;
	case KEY_NPAGE:
		return CLI_KEY_PAGE_DOWN;
	case KEY_HOME:
		return CLI_KEY_HOME;
	case KEY_END:
		return CLI_KEY_END;
	case KEY_BACKSPACE:
	case DELETE:
	case '\b':
		return CLI_KEY_ERASE;
	case KEY_ENTER:
	case KEY_RIGHT:
	case '\n':
		return CLI_KEY_ENTER;
	case KEY_LEFT:
	case ESCAPE:
		return CLI_KEY_BACK;
	default:
		return key < KEY_MIN ? key : CLI_KEY_OTHER;
	}
}

struct cli_screen cli_display_clear(struct cli_display *display)
{
	CALL(werase, display->window);
	return (struct cli_screen){ (size_t)CALL(getmaxx, display->window),
				    (size_t)CALL(getmaxy, display->window) };
}

void cli_display_lines(struct cli_display *display, size_t row, size_t count, const char *text)
{
	WM_AUTO_OUT struct wm_out whole = WM_OUT_MEMORY;
	WM_AUTO_OUT struct wm_out line = WM_OUT_MEMORY;

	for (; *text && count > 0; count--, text += whole.size + (text[whole.size] == '\n')) {
		whole.size = line.size = 0;
		wm_out_bytes(&whole, text, strcspn(text, "\n"));
		wm_out_fitted(&line, wm_out_string(&whole), (size_t)CALL(getmaxx, display->window));
		/* Inserted, it cannot run over into the next line. */
		CALL(mvwinsstr, display->window, (int)row++, 0, wm_out_string(&line));
	}
}

void cli_display_style(struct cli_display *display, size_t row, enum cli_style style)
{
	CALL(mvwchgat, display->window, (int)row, 0, -1, style == CLI_BOLD ? A_BOLD : A_REVERSE, 0,
	     NULL);
}

void cli_display_show(struct cli_display *display)
{
	CALL(wrefresh, display->window);
}

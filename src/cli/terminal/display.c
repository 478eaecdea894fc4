#include "cli/terminal/display.h"

#define NCURSES_NOMACROS
#include <curses.h>
#include <locale.h>
#include <poll.h>

#include "base/os/library.h"
#include "base/text/escape.h"

#define LIBRARY "libncursesw.so.6"
#define CALL(function, ...) WM_LOOK_UP(display->library, function)(__VA_ARGS__)

enum { ESCAPE = 27, ESCAPE_MILLISECONDS = 25 };

struct cli_display {
	void *library;
	FILE *terminal;
	SCREEN *screen;
	WINDOW *window;
};

static int start(struct cli_display *display, struct wm_error *err)
{
	display->terminal = fopen("/dev/tty", "r+e");
	if (!display->terminal)
		return wm_fail(err, ENOTTY, "there is no terminal; use record and report instead");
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

int cli_display_open(struct cli_display **opened, struct wm_error *err)
{
	struct cli_display *display = calloc(1, sizeof(*display));
	int rc = display ? start(display, err) : -ENOMEM;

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
	case 'k':
		return CLI_KEY_UP;
	case KEY_DOWN:
	case 'j':
		return CLI_KEY_DOWN;
	case KEY_PPAGE:
		return CLI_KEY_PAGE_UP;
	case KEY_NPAGE:
		return CLI_KEY_PAGE_DOWN;
	case KEY_ENTER:
	case KEY_RIGHT:
	case '\n':
		return CLI_KEY_ENTER;
	case KEY_LEFT:
	case KEY_BACKSPACE:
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

void cli_display_line(struct cli_display *display, size_t row, enum cli_style style,
		      const char *text)
{
	static const attr_t looks[] = { A_NORMAL, A_BOLD, A_REVERSE };
	WM_AUTO_OUT struct wm_out line = WM_OUT_MEMORY;

	wm_out_fitted(&line, text, (size_t)CALL(getmaxx, display->window));
	/* Inserted, it cannot run over into the next line. */
	CALL(mvwinsstr, display->window, (int)row, 0, wm_out_string(&line));
	CALL(mvwchgat, display->window, (int)row, 0, -1, looks[style], 0, NULL);
}

void cli_display_show(struct cli_display *display)
{
	CALL(wrefresh, display->window);
}

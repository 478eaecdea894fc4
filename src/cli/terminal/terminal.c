#include "cli/terminal/terminal.h"

#include <stdarg.h>
#include <stdio.h>
#include <sys/ioctl.h>

#include "base/text/escape.h"
#include "base/text/units.h"
#include "cli/args/command.h"

#define ERASE_LINE "\r\033[K"
#define PROGRESS_DELAY (400 * WM_MS)
#define PROGRESS_INTERVAL (100 * WM_MS)

void cli_say(const char *format, ...)
{
	WM_AUTO_OUT struct wm_out line = WM_OUT_FD(STDERR_FILENO);
	char text[2048];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	wm_out_text(&line, "waymark: ");
	wm_out_plain(&line, text);
	wm_out_char(&line, '\n');
	if (wm_out_flush(&line) == -ENOMEM)
		fputs("waymark: out of memory\n", stderr);
}

int cli_fail(const struct wm_error *err, int rc)
{
	cli_say("%s", wm_error_text(err, rc));
	return CLI_FAILED;
}

static bool quiet;

void cli_keep_quiet(void)
{
	quiet = true;
}

bool cli_is_quiet(void)
{
	return quiet;
}

void cli_say_warnings(struct wm_warnings *warnings)
{
	for (size_t i = 0; i < warnings->count && !quiet; i++)
		cli_say("warning: %s", warnings->messages[i]);
	if (warnings->omitted && !quiet)
		cli_say("warning: there are more like these");
	wm_warnings_free(warnings);
}

int cli_finish_output(struct wm_out *out, const char *path)
{
	int rc = wm_out_flush(out);

	/* A reader such as head has had all that it wants. */
	if (rc == 0 || rc == -EPIPE)
		return CLI_DONE;
	cli_say("cannot write %s: %s", path ? path : "the output", strerror(-rc));
	return CLI_FAILED;
}

struct cli_screen cli_screen(void)
{
	struct winsize size;

	if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) < 0)
		return (struct cli_screen){};
	return (struct cli_screen){ size.ws_col ? size.ws_col : 80,
				    size.ws_row ? size.ws_row : 24 };
}

void cli_progress_update(void *context, uint64_t done, uint64_t total)
{
	struct cli_progress *progress = context;
	uint64_t now = wm_now();

	if (!progress->next_time)
		progress->next_time = isatty(STDERR_FILENO) ? now + PROGRESS_DELAY : UINT64_MAX;
	if (now < progress->next_time)
		return;
	progress->next_time = now + PROGRESS_INTERVAL;
	progress->shown = true;
	if (total)
		fprintf(stderr, ERASE_LINE "waymark: read %.0f%% of %s", wm_percent(done, total),
			wm_size_text(total).text);
	else
		fprintf(stderr, ERASE_LINE "waymark: read %s", wm_size_text(done).text);
}

void cli_progress_clear(struct cli_progress *progress)
{
	if (progress->shown)
		fputs(ERASE_LINE, stderr);
	progress->shown = false;
}

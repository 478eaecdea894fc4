#include <fcntl.h>
#include <poll.h>
#include <stdio.h>

#include "analysis/report/report.h"
#include "base/os/clock.h"
#include "base/text/escape.h"
#include "base/text/units.h"
#include "cli/args/values.h"
#include "cli/commands/record_options.h"
#include "cli/perf/sampling.h"
#include "cli/reading.h"
#include "cli/recording.h"
#include "cli/terminal/browser.h"

#define FIELD(name) offsetof(struct top, name)

#define FIRST_REFRESH (250 * WM_MS)
#define QUICKEST_REFRESH (100 * WM_MS)

enum { STANDARD_STREAMS = 3, SIGNAL_CHECK_MILLISECONDS = 200, PRINTED_ROWS = 20 };

struct top {
	struct wm_record_options options;
	uint64_t refresh;
	uint64_t window;
	bool no_inline;
	struct cli_modes modes;
	bool forgets; /* the window is one refresh */
	bool prints;
	uint64_t printed_rows;

	struct wm_recorder *recorder;
	struct cli_display *display; /* NULL if it prints */
	struct wm_recent recent;
	struct cli_browser browser;
	const struct wm_event *event; /* NULL until recording has begun */
	uint64_t lost;
	uint64_t slice_begin;
	bool paused;
	char ending[64]; /* why there will be no more samples, or "" */
};

static int parse_refresh(const char *text, void *field, struct wm_error *err)
{
	uint64_t *refresh = field;

	if ((wm_parse_seconds(text, refresh) || wm_parse_duration(text, refresh)) &&
	    *refresh >= QUICKEST_REFRESH)
		return 0;
	return wm_fail(err, EINVAL, "'%s' is not a time of 100ms or more", text);
}

static int parse_sort(const char *text, void *field, struct wm_error *err)
{
	struct wm_sort sort;
	int rc = wm_sort_parse(text, &sort, err);
	unsigned keys = rc == 0 ? wm_sort_keys(&sort) : 0;
	bool by_function = keys & WM_BY(SYMBOL);

	if (keys & ~(WM_BY(DSO) | (by_function ? WM_BY(SYMBOL) : WM_BY(COMM))))
		return wm_fail(err, EINVAL,
			       "rows are by symbol or by comm, with or without dso; 'waymark "
			       "report' has the other keys");
	*(unsigned *)field = by_function ? 0 : keys;
	return rc;
}

static const struct cli_option options[] = {
	{ 'd', "delay", "DURATION", "between refreshes (default 1s); a bare number is seconds",
	  parse_refresh, FIELD(refresh) },
	{ 0, "window", "DURATION", "how far back samples count (default 5s)", cli_duration,
	  FIELD(window) },
	{ 0, "no-inline", NULL, "count inlined functions as part of their callers", cli_switch,
	  FIELD(no_inline) },
	{ 0, "user", "USER", "under sudo: run the command as this user", cli_text,
	  FIELD(options.user) },
	{ 0, "stdio", NULL, "print the table at each refresh, and need no terminal", cli_switch,
	  FIELD(prints) },
	{ 's', "sort", "KEY,...", "rows of threads or objects, not functions: comm, dso or both",
	  parse_sort, FIELD(recent.sums_by) },
	{ 'n', "show-nr-samples", NULL, NULL, cli_switch, FIELD(browser.shows_samples) },
	{ 0, "tui", NULL, NULL, cli_switch_off, FIELD(prints) },
	{ 'E', "entries", "ROWS", NULL, cli_positive, FIELD(printed_rows) },
	{ 'z', "zero", NULL, NULL, cli_switch, FIELD(forgets) },
	{ 0, "children", NULL, NULL, cli_switch, FIELD(browser.by_total) },
	{ 0, "no-children", NULL, NULL, cli_switch_off, FIELD(browser.by_total) },
	{ 'K', "hide_kernel_symbols", NULL, NULL, cli_user_mode, FIELD(modes) },
	{ 'U', "hide_user_symbols", NULL, NULL, cli_kernel_mode, FIELD(modes) },
	CLI_IGNORED('v', "verbose"),
	CLI_IGNORED(0, "demangle-kernel"),
	CLI_IGNORED(0, "force"),
	{},
};

static int take_record(void *context, struct wm_tracker *tracker, const struct wm_attr *attr,
		       const struct wm_record *record)
{
	struct top *top = context;

	return wm_recent_add(&top->recent, tracker, attr, record);
}

static void write_heading(const struct top *top, struct wm_out *out)
{
	const struct wm_recent *recent = &top->recent;
	struct wm_weight all = top->browser.ranking.all;

	if (top->ending[0] || top->paused)
		wm_out_printf(out, "[%s] ", top->ending[0] ? top->ending : "paused");
	if (!recent->slices.count) {
		wm_out_text(out, "waiting for samples\n");
		return;
	}

	/* A pause leaves a gap between slices, of which nothing is known. */
	uint64_t length = 0;

	wm_vec_each(slice, &recent->slices)
		length += slice->end - slice->begin;
	wm_out_plain(out, top->event->name);
	wm_out_printf(out, ": %s sample%s in %s", wm_count_text(all.samples).text,
		      wm_plural(all.samples), wm_duration_text(length).text);
	if (wm_attr_is_clock(&top->event->attr))
		wm_out_printf(out, ", %.0f%% of a CPU", wm_percent(all.period, length));
	if (top->event->attr.flags & WM_ATTR_EXCLUDE_KERNEL && !recent->has_kernel_gaps)
		wm_out_text(out, " in user space");
	if (top->lost)
		wm_out_printf(out, "; %s lost so far", wm_count_text(top->lost).text);
	wm_out_char(out, '\n');
}

static int print(struct top *top)
{
	WM_AUTO_OUT struct wm_out out = WM_OUT_FD(STDOUT_FILENO);

	cli_browser_print(&top->browser,
			  (struct cli_screen){ cli_screen().columns, top->printed_rows }, &out);
	wm_out_char(&out, '\n');

	int rc = wm_out_flush(&out);

	/* A reader such as head has had all that it wants. */
	top->browser.quit |= rc == -EPIPE;
	return rc == -EPIPE ? 0 : rc;
}

static int show(struct top *top)
{
	struct cli_browser *browser = &top->browser;

	browser->heading.size = 0;
	write_heading(top, &browser->heading);
	browser->own_keys = top->ending[0] ? NULL
			    : top->paused  ? "Space resume  "
					   : "Space pause  ";
	if (top->display)
		return cli_browser_draw(browser, top->display);
	return top->recent.slices.count ? print(top) : 0;
}

static int take_keys(struct top *top, bool changed)
{
	int rc = 0;

	for (int key; rc == 0 && top->display && !top->browser.quit &&
		      (key = cli_display_key(top->display)) != CLI_KEY_NONE;
	     changed = true) {
		top->paused ^= key == ' ' && !top->browser.typing;
		rc = cli_browser_press(&top->browser, key);
	}
	return rc == 0 && changed ? show(top) : rc;
}

static int end_slice(struct top *top, struct wm_tracker *tracker, uint64_t now)
{
	struct wm_name_options names = { .inlines = !top->no_inline, .style = WM_NAME_SHORT };
	uint64_t begin = top->slice_begin;

	top->slice_begin = now;
	if (top->paused) {
		wm_recent_drop_open(&top->recent);
		return 0;
	}

	int rc = wm_recent_close(&top->recent, tracker, names, begin, now);

	wm_recent_trim(&top->recent, now - WM_MIN(now, top->window));
	return rc < 0 ? rc : cli_browser_update(&top->browser);
}

static int take_progress(void *context, const struct wm_progress *progress)
{
	struct top *top = context;
	uint64_t length = top->recent.slices.count || top->prints
				  ? top->refresh
				  : WM_MIN(top->refresh, FIRST_REFRESH);
	bool is_first = !top->event;
	bool is_due = progress->is_last || progress->reached >= top->slice_begin + length;
	int rc = is_due ? end_slice(top, progress->tracker,
				    WM_MAX(progress->reached, top->slice_begin))
			: 0;

	top->event = progress->event;
	top->lost = progress->lost;
	if (rc == 0)
		rc = take_keys(top, is_due || is_first);
	if (top->browser.quit)
		wm_recorder_ask_to_stop(top->recorder);
	return rc < 0 ? rc : is_due;
}

/* The last figures stay, to be explored. */
static int linger(struct top *top)
{
	const struct wm_command *command = wm_recorder_command(top->recorder);
	int rc = 0;

	snprintf(top->ending, sizeof(top->ending),
		 command->pid && command->ended ? "exit status %d" : "ended", command->status);
	for (bool first = true; rc == 0 && !top->browser.quit && !cli_was_interrupted();
	     first = false) {
		if (!first)
			poll(&(struct pollfd){ cli_display_fd(top->display), POLLIN }, 1,
			     SIGNAL_CHECK_MILLISECONDS);
		rc = take_keys(top, first);
	}
	return rc;
}

/* The command would take our keys and write over the picture, so it gets no terminal. */
static int create_recorder(struct top *top, struct wm_error *err)
{
	int saved[STANDARD_STREAMS];
	int rc = cli_settle_events(top->modes, &top->options, err);

	if (rc < 0)
		return rc;
	for (int fd = 0; fd < STANDARD_STREAMS; fd++) {
		saved[fd] = !top->prints && isatty(fd)
				    ? fcntl(fd, F_DUPFD_CLOEXEC, STANDARD_STREAMS)
				    : -1;
		if (saved[fd] >= 0)
			dup2(top->options.output.pipe_fd, fd);
	}
	rc = cli_create_recorder(&top->options, &top->recorder, err);

	for (int fd = 0; fd < STANDARD_STREAMS; fd++) {
		if (saved[fd] >= 0)
			dup2(saved[fd], fd);
		wm_close_at(&saved[fd]);
	}
	return rc;
}

static int watch(struct top *top)
{
	struct wm_command *command = wm_recorder_command(top->recorder);
	struct wm_error err = {};
	int rc = top->prints ? 0 : cli_display_open(&top->display, "add --stdio", &err);
	bool started = false;

	if (rc == 0) {
		top->options.observer =
			(struct wm_observer){ top, top->display ? cli_display_fd(top->display) : -1,
					      take_record, take_progress };
		rc = wm_recorder_start(top->recorder, &err);
		started = rc == 0;
	}
	top->slice_begin = wm_record_time();
	if (rc == 0)
		rc = wm_recorder_run(top->recorder, &err);
	if (rc == 0 && top->display)
		rc = linger(top);
	cli_display_close(top->display);
	cli_say_warnings(top->options.lookup.search.warnings);
	if (rc < 0)
		cli_fail(&err, rc);
	if (!started)
		return command->pid && command->ended ? command->status : CLI_FAILED;

	int status = cli_await_command(command, cli_end_command(command));

	return rc < 0 ? CLI_FAILED : status;
}

static void settle_options(const struct cli_command *command, struct wm_record_options *record)
{
	struct wm_target_options *target = &record->target;

	target->all_cpus |= !record->argv[0] && !target->pids.count && !target->tids.count &&
			    !target->cpus.count && !target->cgroup;
	cli_check_record_options(command, record);
	if (record->events.count > 1)
		cli_usage_error(command, "top shows one event at a time");
	/* Switches tell of the CPU time that is not sampled. A whole CPU's clock leaves none. */
	record->no_signposts = record->bare_waits = true;
	record->no_waits = target->all_cpus || target->cgroup;
	record->output.writer.pipe = true;
	/* A download would freeze the picture. */
	record->lookup.search.debuginfod_urls = NULL;
}

static int run(const struct cli_command *command, char **argv)
{
	struct top top = { .refresh = WM_SECOND,
			   .window = 5 * WM_SECOND,
			   .printed_rows = PRINTED_ROWS,
			   .browser = CLI_BROWSER(&top.recent) };
	struct wm_warnings warnings = {};
	struct wm_error err = {};

	top.options.argv = cli_parse(command, argv, &top);
	cli_complete_lookup(&top.options.lookup, &warnings);
	settle_options(command, &top.options);
	top.window = top.forgets ? 1 : top.window;

	WM_AUTO_CLOSE int nowhere = top.options.output.pipe_fd =
		open("/dev/null", O_RDWR | O_CLOEXEC);
	int rc = nowhere < 0 ? wm_fail_errno(&err, "/dev/null") : create_recorder(&top, &err);
	int status = rc < 0 ? cli_fail(&err, rc) : watch(&top);

	cli_release_signals();
	wm_recorder_free(top.recorder);
	cli_browser_free(&top.browser);
	wm_recent_free(&top.recent);
	cli_free_record_options(&top.options);
	return status;
}

const struct cli_command cli_top_command = {
	.name = "top",
	.summary = "watch the hottest functions live",
	.operands = "[[--] COMMAND [ARGUMENTS]]",
	.description =
		"Show the hottest functions of the last few seconds, in a command, in running "
		"processes or, without either, on the whole machine. Enter shows a function's "
		"callers, and c its callees. No file is written. The command's output is dropped "
		"unless it is redirected, and q ends the command with SIGTERM.",
	.examples = "waymark top -- ./server > server.log\n"
		    "waymark top -p $(pidof server)\n"
		    "sudo waymark top   # the whole machine",
	.groups = { { "Options", options },
		    { "Targets", cli_target_options, FIELD(options) },
		    { "Sampling", cli_sampling_options, FIELD(options) } },
	.runs_command = true,
	.run = run,
};

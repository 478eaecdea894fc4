#include "analysis/locks/locks.h"
#include "base/text/grid.h"
#include "cli/args/values.h"
#include "cli/reading.h"

enum { DEFAULT_LIMIT = 10 };

struct settings {
	struct cli_reading reading;
	enum wm_table_format format;
	uint64_t limit;
};

static const struct cli_option options[] = {
	{ 0, "limit", "LOCKS", "as text, at most this many (default 10); 0 for all, each in detail",
	  cli_count, offsetof(struct settings, limit) },
	CLI_FORMAT_OPTION(struct settings, format),
	{},
};

static int write_locks(struct settings *settings, struct wm_out *out, struct wm_error *err)
{
	WM_CLEANUP(wm_timeline_free) struct wm_timeline timeline = {};
	WM_CLEANUP(wm_locks_free) struct wm_locks locks = {};
	int rc = wm_timeline_read(settings->reading.profile, &timeline, err);

	cli_progress_clear(&settings->reading.progress);
	if (rc < 0 || (rc = wm_locks_find(&timeline, &locks, err)) < 0)
		return rc;
	if (settings->format == WM_FORMAT_TEXT)
		wm_locks_write_text(&locks, settings->limit, cli_screen().columns, out);
	else if (settings->format == WM_FORMAT_JSON)
		wm_locks_write_json(&locks, out);
	else
		wm_locks_write_csv(&locks, out);
	return 0;
}

static int run(const struct cli_command *command, char **argv)
{
	struct settings settings = { .reading.options.threads_choose_spans = true,
				     .limit = DEFAULT_LIMIT };
	const struct wm_filter *filter = &settings.reading.options.filter;
	WM_AUTO_OUT struct wm_out out = WM_OUT_FD(STDOUT_FILENO);
	struct wm_error err = {};

	cli_reading_prepare(&settings.reading, command, cli_parse(command, argv, &settings));
	if (wm_filter_has_spans(filter) || filter->dsos.count)
		cli_usage_error(command,
				"a holder can be anywhere, so locks takes no --span, --slower-than "
				"or --dso; for what delayed spans, see explain");

	int rc = cli_reading_open(&settings.reading, &err);

	if (rc == 0)
		rc = write_locks(&settings, &out, &err);
	return cli_reading_finish(&settings.reading, &out, rc, &err);
}

const struct cli_command cli_locks_command = {
	.name = "locks",
	.summary = "show which locks threads waited for, and who held them",
	.operands = "[FILE]",
	.description =
		"Rank the mutexes and read-write locks of C, C++ and Rust by the time that threads "
		"slept for them. "
		"For each, show where threads waited, and what the holder was doing meanwhile. "
		"--pid, --tid and --comm choose the waiters.",
	.examples = "waymark locks\n"
		    "waymark locks --comm worker --time 2s,3s --format json",
	.groups = { { "Options", options }, CLI_READING_GROUPS(struct settings) },
	.run = run,
};

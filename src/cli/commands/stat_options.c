#include "cli/commands/stat_options.h"

#include <fcntl.h>

#include "cli/args/values.h"
#include "cli/commands/record_options.h"

#define FIELD(name) offsetof(struct cli_stat_settings, name)

static int parse_interval(const char *text, void *field, struct wm_error *err)
{
	if (cli_milliseconds(text, field, err) < 0)
		return -EINVAL;
	return *(uint64_t *)field >= WM_MS ? 0
					   : wm_fail(err, EINVAL, "the shortest interval is 1ms");
}

static int parse_format(const char *text, void *field, struct wm_error *err)
{
	struct cli_stat_settings *settings = field;

	settings->format_given = true;
	return cli_format(text, &settings->format, err);
}

/* Its bit, if a word of a list of events names a time; else 0. */
static unsigned time_named(const char *word, size_t length)
{
	for (unsigned i = 0; i < WM_STAT_TIMES; i++)
		if (length == strlen(wm_stat_perf_time_names[i]) &&
		    strncmp(word, wm_stat_perf_time_names[i], length) == 0)
			return 1U << i;
	return 0;
}

/* The times are no events, and every run has them. */
static int parse_events(const char *text, void *field, struct wm_error *err)
{
	struct cli_stat_settings *settings = field;
	WM_AUTO_OUT struct wm_out events = WM_OUT_MEMORY;

	do {
		size_t length = strcspn(text, ",");
		unsigned time = time_named(text, length);

		if (!time)
			wm_out_printf(&events, ",%.*s", (int)length, text);
		settings->perf.times |= time;
		text += length;
	} while (*text++);
	return events.size ? cli_events(wm_out_string(&events) + 1, &settings->events, err)
			   : events.error;
}

const struct cli_option cli_stat_options[] = {
	{ 'e', "event", "EVENT,...",
	  "what to count, in perf's syntax; {a,b} counts a group together", parse_events },
	{ 'd', "detailed", NULL, "also count cache and TLB misses", cli_switch, FIELD(detailed) },
	{ 'r', "repeat", "N",
	  "run the command N times, and show the mean and spread (default 1, or 10 "
	  "with " CLI_STAT_SEPARATOR ")",
	  cli_positive, FIELD(runs) },
	{ 'I', "interval-print", "DURATION",
	  "also show the counts of each interval, such as 500ms; a bare number is milliseconds",
	  parse_interval, FIELD(options.interval) },
	{ 0, "duration", "DURATION", "stop after this long, and end the command with SIGTERM",
	  cli_duration, FIELD(options.duration) },
	{ 0, "timeout", "DURATION", NULL, cli_milliseconds, FIELD(options.duration) },
	{ 0, "user", "USER", "under sudo: run the command as this user", cli_text,
	  FIELD(options.user) },
	{ 'o', "output", "FILE",
	  "write the results here, or with - to standard output (default: text to standard error, "
	  "json and csv to standard output)",
	  cli_text, FIELD(output) },
	{ 0, "format", "FORMAT",
	  "text, json or csv (default: by the output's extension, else text)", parse_format, 0,
	  CLI_CHOICES(cli_format_names) },
	{},
};

const struct cli_option cli_stat_target_options[] = {
	{ 'p', "pid", "PID,...", "processes that run already", cli_ids,
	  FIELD(options.target.pids) },
	{ 't', "tid", "TID,...", "threads that run already", cli_ids, FIELD(options.target.tids) },
	{ 'a', "all-cpus", NULL, "all that runs on the machine", cli_switch,
	  FIELD(options.target.all_cpus) },
	{ 'C', "cpu", "CPU,...", "all that runs on these CPUs, as in 0-3,8", cli_cpus,
	  FIELD(options.target.cpus) },
	{ 'G', "cgroup", "PATH", "all that runs in a cgroup", cli_text,
	  FIELD(options.target.cgroup) },
	{ 'i', "no-inherit", NULL, "leave out new threads and child processes", cli_switch,
	  FIELD(options.target.no_inherit) },
	{},
};

static int parse_separator(const char *text, void *field, struct wm_error *err)
{
	return cli_text(strcmp(text, "\\t") == 0 ? "\t" : text, field, err);
}

static int parse_descriptor(const char *text, void *field, struct wm_error *err)
{
	const uint64_t *fd = field;
	int rc = cli_positive(text, field, err);

	if (rc == 0 && (*fd > INT32_MAX || fcntl((int)*fd, F_GETFD) < 0))
		return wm_fail(err, EBADF, "descriptor %s is not open", text);
	return rc;
}

const struct cli_option cli_perf_stat_options[] = {
	{ 'x', "field-separator", "TEXT", NULL, parse_separator, FIELD(perf.separator) },
	{ 'j', "json-output", NULL, NULL, cli_switch, FIELD(perf.json) },
	{ 0, "json", NULL, NULL, cli_switch, FIELD(perf.json) },
	{ 0, "summary", NULL, NULL, cli_switch, FIELD(perf.summary) },
	{ 0, "append", NULL, NULL, cli_switch, FIELD(appends) },
	{ 0, "log-fd", "N", NULL, parse_descriptor, FIELD(descriptor) },
	{ 'D', "delay", "DURATION", NULL, cli_milliseconds, FIELD(options.delay) },
	{ 'n', "null", NULL, NULL, cli_switch, FIELD(only_times) },
	{ 0, "interval-count", "N", NULL, cli_positive, FIELD(intervals) },
	{ 'S', "sync", NULL, NULL, cli_switch, FIELD(syncs) },
	{ 0, "pre", "COMMAND", NULL, cli_text, FIELD(before) },
	{ 0, "post", "COMMAND", NULL, cli_text, FIELD(after) },
	CLI_IGNORED('B', "big-num"),
	CLI_IGNORED('v', "verbose"),
	CLI_IGNORED(0, "scale"),
	CLI_IGNORED(0, "no-merge"),
	{},
};

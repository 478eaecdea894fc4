#include "cli/reading.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>

#include "base/text/escape.h"
#include "base/text/units.h"
#include "cli/allocator.h"
#include "cli/args/values.h"
#include "cli/filter_checks.h"
#include "formats/import.h"
#include "record/output/rotation.h"

#define FIELD(name) offsetof(struct cli_reading, name)

static const char default_path[] = "perf.data";

static int parse_time(const char *text, void *field, struct wm_error *err)
{
	if (wm_time_range_parse(text, field))
		return 0;
	return wm_fail(err, EINVAL,
		       "'%s' is not a range such as 1s,2.5s or 8231.5,8232 or 10%%-20%%", text);
}

const char *const cli_measure_names[] = { "cpu",  "off-cpu", "wall",   "allocated", "allocations",
					  "live", "peak",    "leaked", NULL };

int cli_measure(const char *text, void *field, struct wm_error *err)
{
	int choice = cli_choose(text, CLI_CHOICES(cli_measure_names), err);

	if (choice >= 0)
		*(enum wm_measure *)field = (enum wm_measure)choice;
	return WM_MIN(choice, 0);
}

const struct cli_option cli_input_options[] = {
	{ 'i', "input", "FILE", "the recording (default perf.data); - for standard input", cli_text,
	  FIELD(path) },
	{ 'f', "force", NULL, NULL, cli_ignore },
	{},
};

const struct cli_option cli_filter_options[] = {
	{ 0, "pid", "PID,...", "only these processes", cli_ids, FIELD(options.filter.pids) },
	{ 0, "tid", "TID,...", "only these threads", cli_ids, FIELD(options.filter.tids) },
	{ 0, "comm", "NAME,...", "only threads with these names", cli_names,
	  FIELD(options.filter.comms) },
	{ 0, "comms", "NAME,...", NULL, cli_names, FIELD(options.filter.comms) },
	{ 0, "dso", "NAME,...", "only samples taken in these files, by path or base name",
	  cli_names, FIELD(options.filter.dsos) },
	{ 'd', "dsos", "NAME,...", NULL, cli_names, FIELD(options.filter.dsos) },
	{ 0, "event", "NAME,...", "only these events", cli_event_names,
	  FIELD(options.filter.events) },
	{ 0, "time", "START,END",
	  "only this range: durations from the start (1s,2.5s), times as script prints "
	  "them, or 10%-20%. Either end may be empty",
	  parse_time, FIELD(options.filter.time) },
	{ 0, "span", "NAME", "only what threads did inside spans of this name", cli_text,
	  FIELD(options.filter.span) },
	{ 0, "slower-than", "DURATION", "only spans that took longer than this, such as 6ms",
	  cli_duration, FIELD(options.filter.slower_than) },
	{},
};

const struct cli_option cli_name_options[] = {
	{ 0, "no-inline", NULL, "count inlined functions as part of their callers", cli_switch,
	  FIELD(no_inline) },
	{ 0, "inline", NULL, NULL, cli_switch_off, FIELD(no_inline) },
	{ 0, "full-names", NULL, "show C++ and Rust names in full, with their parameters",
	  cli_switch, FIELD(full_names) },
	{ 0, "symfs", "DIR", "look for binaries and debug files under this root first",
	  cli_directory, FIELD(options.lookup.search.symfs) },
	{ 0, "kallsyms", "FILE", "a copy of the recorded machine's /proc/kallsyms", cli_existing,
	  FIELD(options.lookup.kallsyms_path) },
	{ 'q', "quiet", NULL, NULL, cli_quiet },
	CLI_IGNORED('v', "verbose"),
	CLI_IGNORED(0, "demangle"),
	CLI_IGNORED(0, "demangle-kernel"),
	{},
};

void cli_complete_lookup(struct wm_lookup *lookup, struct wm_warnings *warnings)
{
	static char default_cache[PATH_MAX];
	static bool debuginfod_down;
	const char *cache = getenv("PERF_BUILDID_DIR"), *home = getenv("HOME");

	if (!cache && home) {
		snprintf(default_cache, sizeof(default_cache), "%s/.debug", home);
		cache = default_cache;
	}
	lookup->search.build_id_cache = cache;
	lookup->search.debuginfod_urls = getenv("DEBUGINFOD_URLS");
	lookup->search.debuginfod_down = &debuginfod_down;
	lookup->search.warnings = warnings;
}

static char shrunk_message[PATH_MAX];

/* A recording is mapped, so one that is truncated under us faults. */
static void report_shrunk_file(int number)
{
	(void)number;
	/* NOLINTNEXTLINE(bugprone-signal-handler,cert-sig30-c): it only calls write. */
	wm_write_all(STDERR_FILENO, shrunk_message, strlen(shrunk_message));
	_exit(CLI_FAILED);
}

static void expect_shrinking(const char *path)
{
	WM_AUTO_OUT struct wm_out name = WM_OUT_MEMORY;

	wm_out_plain(&name, path);
	snprintf(shrunk_message, sizeof(shrunk_message),
		 "waymark: %s: it, or a debug file, shrank or failed while being read\n",
		 wm_out_string(&name));
	signal(SIGBUS, report_shrunk_file);
}

/* perf record --kcore leaves the kernel's symbols beside the records. */
static void find_kernel_symbols(const char *directory, struct wm_lookup *lookup)
{
	static char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/kcore_dir/kallsyms", directory);
	if (!lookup->kallsyms_path && access(path, R_OK) == 0)
		lookup->kallsyms_path = path;
}

void cli_reading_prepare(struct cli_reading *reading, const struct cli_command *command,
			 char **operands)
{
	struct wm_profile_options *options = &reading->options;

	if (operands[0] && (operands[1] || reading->path))
		cli_usage_error(command, "%s reads one recording, but '%s' is a second",
				command->name, operands[!reading->path]);
	if (!reading->path)
		reading->path = operands[0] ? operands[0] : default_path;
	options->reader.warnings = &reading->warnings;
	options->reader.find_importer = wm_find_importer;
	options->reader.progress = cli_progress_update;
	options->reader.progress_context = &reading->progress;
	options->names.inlines = !reading->no_inline;
	options->names.style = reading->full_names ? WM_NAME_FULL : WM_NAME_SHORT;
	cli_complete_lookup(&options->lookup, &reading->warnings);
	find_kernel_symbols(reading->path, &options->lookup);
	expect_shrinking(reading->path);
	cli_put_heap_in_huge_pages();
}

void cli_reading_streams_output(struct cli_reading *reading)
{
	struct stat status;

	/* A pipe often leads to a pager. */
	if (fstat(STDOUT_FILENO, &status) < 0 || S_ISFIFO(status.st_mode) || isatty(STDOUT_FILENO))
		reading->options.reader.progress = NULL;
}

int cli_reading_open(struct cli_reading *reading, struct wm_error *err)
{
	int rc = wm_profile_open(reading->path, &reading->options, &reading->profile, err);

	return rc < 0 ? rc : cli_check_filters(reading->profile, err);
}

/* The flight recorder writes numbered files, and leaves the default one as it was. */
static bool mention_newer_file(void)
{
	struct stat numbered, plain = {};
	char path[64];

	snprintf(path, sizeof(path), "%s.%" PRIu64, default_path,
		 wm_rotation_highest_number(AT_FDCWD, default_path));
	if (stat(path, &numbered) < 0 ||
	    (stat(default_path, &plain) == 0 &&
	     wm_timespec_ns(plain.st_mtim) >= wm_timespec_ns(numbered.st_mtim)))
		return false;
	cli_say("the latest recording here is %s; name it to read it", path);
	return true;
}

int cli_reading_finish(struct cli_reading *reading, struct wm_out *out, int rc,
		       struct wm_error *err)
{
	struct wm_filter *filter = &reading->options.filter;

	cli_progress_clear(&reading->progress);
	int status = out ? cli_finish_output(out, NULL) : CLI_DONE;

	if (rc == 0 && reading->profile && reading->options.measure != WM_MEASURE_CPU &&
	    wm_profile_measured_event(reading->profile) == WM_NONE)
		wm_warn(&reading->warnings,
			"this output holds samples as they were taken; --measure had no effect");
	if (reading->profile)
		cli_warn_of_filters(reading->profile);
	cli_say_warnings(&reading->warnings);
	if (rc < 0 && !err->message[0])
		wm_error_prefix(err, rc, "%s", reading->path);
	if (rc < 0)
		status = cli_fail(err, rc);
	if (reading->path == default_path && !mention_newer_file() && rc == -ENOENT &&
	    !reading->profile)
		cli_say("make one with 'waymark record -- COMMAND', or name another file");
	if (rc == -EACCES && !reading->profile)
		cli_say("recordings are private: read one that sudo made with sudo, or record with "
			"--user $USER");
	wm_profile_close(wm_take(reading->profile));
	wm_vec_free(&filter->pids);
	wm_vec_free(&filter->tids);
	wm_vec_free(&filter->trace_cpus);
	wm_vec_free(&filter->comms);
	wm_vec_free(&filter->dsos);
	wm_vec_free(&filter->events);
	return status;
}

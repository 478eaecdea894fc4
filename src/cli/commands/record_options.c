#include "cli/commands/record_options.h"
#include "cli/recording.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/text/units.h"
#include "cli/args/values.h"
#include "cli/perf/sampling.h"
#include "cli/terminal/terminal.h"
#include "event/cpus.h"
#include "record/signposts/triggers.h"
#include "signpost/protocol.h"

#define FIELD(name) offsetof(struct wm_record_options, name)

enum { DEFAULT_BUFFERS = 4, MAX_BUFFERS = 256 };

int cli_events(const char *text, void *field, struct wm_error *err)
{
	int rc = wm_events_parse(text, field, err);

	/* Lacking a right is no wrong usage. */
	if (rc < 0 && rc != -EINVAL)
		exit(cli_fail(err, rc));
	return rc;
}

static int parse_filter(const char *text, void *field, struct wm_error *err)
{
	wm_event_specs *events = field;

	if (!events->count || wm_vec_last(events)->attr.type != WM_TYPE_TRACEPOINT)
		return wm_fail(err, EINVAL, "it must follow the -e of a tracepoint or uprobe");
	wm_vec_last(events)->filter = text;
	return 0;
}

static const char *const call_graphs[] = { "dwarf", "fp", "none", NULL };

static int parse_call_graph(const char *text, void *field, struct wm_error *err)
{
	struct wm_record_options *options = field;
	const char *size = strchr(text, ',');
	uint64_t bytes = 0;
	char method[16];

	snprintf(method, sizeof(method), "%.*s", (int)strcspn(text, ","), text);
	if (strcmp(method, "lbr") == 0)
		return wm_fail(err, EINVAL,
			       "lbr is not recorded; the default needs no frame pointers either");

	int choice = cli_choose(method, CLI_CHOICES(call_graphs), err);

	if (choice < 0)
		return choice;
	choice += WM_CALL_GRAPH_DWARF;
	if (size && (choice != WM_CALL_GRAPH_DWARF ||
		     !(wm_parse_count(size + 1, &bytes) || wm_parse_size(size + 1, &bytes)) ||
		     !bytes || bytes > WM_KIB(64)))
		return wm_fail(err, EINVAL, "only dwarf takes a size, of at most %d bytes",
			       WM_MAX_STACK_COPY);
	options->call_graph = choice;
	options->stack_copy = (uint32_t)WM_MIN(WM_ALIGN_UP(bytes, 8), (uint64_t)WM_MAX_STACK_COPY);
	return 0;
}

/* Pages, or a size with its unit; rounded up to a power of two of pages. */
static int parse_ring_size(const char *text, void *field, struct wm_error *err)
{
	uint64_t page = (uint64_t)getpagesize(), bytes = 0, *size = field;

	if (wm_parse_count(text, &bytes))
		bytes = WM_MIN(bytes, (uint64_t)UINT32_MAX) * page;
	else
		wm_parse_size(text, &bytes);
	if (!bytes || bytes > WM_MIB(1024))
		return wm_fail(err, EINVAL, "'%s' is not a number of pages, or a size up to 1G",
			       text);
	for (*size = page; *size < bytes;)
		*size *= 2;
	return 0;
}

/* RING or [RING],TRACE. */
static int parse_ring_sizes(const char *text, void *field, struct wm_error *err)
{
	struct wm_record_options *options = field;
	const char *comma = strchr(text, ',');
	char ring[32];

	snprintf(ring, sizeof(ring), "%.*s", (int)strcspn(text, ","), text);
	int rc = comma == text ? 0 : parse_ring_size(ring, &options->ring_size, err);

	return rc < 0 || !comma ? rc : parse_ring_size(comma + 1, &options->trace_size, err);
}

static int parse_trace_sample(const char *text, void *field, struct wm_error *err)
{
	uint64_t *size = field;

	*size = WM_KIB(4);
	if (text && (!(wm_parse_count(text, size) || wm_parse_size(text, size)) || !*size ||
		     *size > WM_MAX_AUX_SAMPLE))
		return wm_fail(err, EINVAL, "'%s' is not a size up to 60K", text);
	return 0;
}

int cli_cpus(const char *text, void *field, struct wm_error *err)
{
	int rc = wm_cpus_parse(text, field);

	return rc == -EINVAL
		       ? wm_fail(err, EINVAL, "'%s' is not a list of CPUs, such as 0-3,8", text)
		       : rc;
}

static int parse_bounded(const char *text, uint64_t without_text, uint64_t most, uint64_t *value,
			 struct wm_error *err)
{
	*value = without_text;
	if (text && (!wm_parse_count(text, value) || !*value || *value > most))
		return wm_fail(err, EINVAL, "'%s' is not a number from 1 to %" PRIu64, text, most);
	return 0;
}

static int parse_level(const char *text, void *field, struct wm_error *err)
{
	uint64_t level;
	int rc = parse_bounded(text, 1, (uint64_t)ZSTD_maxCLevel(), &level, err);

	*(int *)field = (int)level;
	return rc;
}

static int parse_buffers(const char *text, void *field, struct wm_error *err)
{
	return parse_bounded(text, DEFAULT_BUFFERS, MAX_BUFFERS, field, err);
}

static int parse_threads(const char *text, void *field, struct wm_error *err)
{
	uint64_t cpus = (uint64_t)sysconf(_SC_NPROCESSORS_ONLN);

	return parse_bounded(text, WM_MIN(cpus, (uint64_t)WM_MAX_THREADS), WM_MAX_THREADS, field,
			     err);
}

static int parse_flush_size(const char *text, void *field, struct wm_error *err)
{
	if (wm_parse_count(text, field) || wm_parse_size(text, field))
		return 0;
	return wm_fail(err, EINVAL, "'%s' is not a size, such as 64K", text);
}

static const char *const affinities[] = { "cpu", "node", NULL };

static int parse_affinity(const char *text, void *field, struct wm_error *err)
{
	int choice = cli_choose(text, CLI_CHOICES(affinities), err);

	*(enum wm_affinity *)field = choice ? WM_AFFINITY_NODE : WM_AFFINITY_CPU;
	return WM_MIN(choice, 0);
}

static int parse_rotation(const char *text, void *field, struct wm_error *err)
{
	struct wm_output_options *output = field;

	output->rotate = true;
	if (!text || strcmp(text, "signal") == 0)
		return 0;
	/* In that order, since 1m is a minute and 1M a megabyte. */
	if (wm_parse_duration(text, &output->rotate_time)
		    ? output->rotate_time >= 100 * WM_MS
		    : wm_parse_size(text, &output->rotate_size) && output->rotate_size >= WM_KIB(1))
		return 0;
	return wm_fail(err, EINVAL,
		       "'%s' is not a time from 100ms up, a size from 1K up, or 'signal'", text);
}

static int parse_heap(const char *text, void *field, struct wm_error *err)
{
	uint64_t *interval = field;

	*interval = text ? 1 : WM_DEFAULT_HEAP_INTERVAL;
	if (!text || strcmp(text, "exact") == 0 ||
	    ((wm_parse_count(text, interval) || wm_parse_size(text, interval)) && *interval &&
	     *interval <= WM_HEAP_INTERVAL_MAX))
		return 0;
	return wm_fail(err, EINVAL, "'%s' is not 'exact', or a size up to 1G such as 4K", text);
}

static int parse_trigger(const char *text, void *field, struct wm_error *err)
{
	wm_trigger_rules *rules = field;
	struct wm_trigger_rule rule;
	int rc = wm_trigger_parse(text, &rule, err);

	if (rc == 0 && rules->count == WM_MAX_TRIGGERS)
		return wm_fail(err, EINVAL, "there can be at most %d", WM_MAX_TRIGGERS);
	return rc < 0 || wm_vec_push(rules, rule) ? rc : -ENOMEM;
}

const struct cli_option cli_record_options[] = {
	{ 'o', "output", "FILE",
	  "the recording (default perf.data), or - for a pipe; the last one becomes FILE.old",
	  cli_text, FIELD(output.path) },
	{ 0, "duration", "DURATION",
	  "stop after this long, such as 30s, and end the command with SIGTERM", cli_duration,
	  FIELD(duration) },
	{ 'D', "delay", "DURATION", "begin only after this long; a bare number is milliseconds",
	  cli_milliseconds, FIELD(delay) },
	{ 0, "user", "USER",
	  "under sudo: run the command as this user, who also gets the recording", cli_text,
	  FIELD(user) },
	{ 'd', "data", NULL,
	  "record each sample's data address, for `waymark maps --shared`; the default event is "
	  "then page-faults",
	  cli_switch, FIELD(data_addresses) },
	{ 0, "no-runtimes", NULL, "show only the native frames of Python, Java and Node.js",
	  cli_switch, FIELD(no_runtimes) },
	{ 0, "no-signposts", NULL, "leave the program's spans, marks and counters off", cli_switch,
	  FIELD(no_signposts) },
	{ 0, "no-waits", NULL, "do not record when threads block, where, and who wakes them",
	  cli_switch, FIELD(no_waits) },
	{ 0, "all-waits", NULL,
	  "keep every wait, and as root the stack of each and of its waker, whatever that costs",
	  cli_switch, FIELD(all_waits) },
	{ 0, "heap", "[SIZE|exact]",
	  "also record malloc, free, new and delete: a sample for every SIZE bytes (default 64K), "
	  "or every call",
	  parse_heap, FIELD(heap_interval) },
	{},
};

const struct cli_option cli_target_options[] = {
	{ 'p', "pid", "PID,...", "running processes, with all their threads and new children",
	  cli_ids, FIELD(target.pids) },
	{ 't', "tid", "TID,...", "running threads", cli_ids, FIELD(target.tids) },
	{ 'a', "all-cpus", NULL, "the whole machine (needs root)", cli_switch,
	  FIELD(target.all_cpus) },
	{ 'C', "cpu", "CPU,...",
	  "all that runs on these CPUs, such as 0-3,8 (needs root); with -p or -t, those tasks "
	  "there",
	  cli_cpus, FIELD(target.cpus) },
	{ 'G', "cgroup", "PATH",
	  "a cgroup and those below it, such as system.slice/nginx.service (needs root)", cli_text,
	  FIELD(target.cgroup) },
	{ 'i', "no-inherit", NULL, "follow neither new threads nor child processes", cli_switch,
	  FIELD(target.no_inherit) },
	{ 0, "inherit-threads", NULL, "follow new threads, but not child processes", cli_switch,
	  FIELD(target.threads_only) },
	{},
};

const struct cli_option cli_flight_options[] = {
	{ 0, "flight", "DURATION",
	  "keep only the last stretch, in memory, and write it as FILE.1, FILE.2, ... on a "
	  "trigger, on SIGUSR2 and at the end",
	  cli_duration, FIELD(output.flight) },
	{ 0, "trigger", "RULE",
	  "a span that takes too long, as in 'request>20ms'; 'busy>20ms' for any thread that stays "
	  "awake so long; or the name of a mark; may be repeated",
	  parse_trigger, FIELD(output.triggers) },
	{ 0, "switch-output", "[WHEN]",
	  "go on to the next of FILE.1, FILE.2, ... after a time (10m), at a size (100M), and on "
	  "SIGUSR2",
	  parse_rotation, FIELD(output) },
	{ 0, "switch-max-files", "N",
	  "keep only this recording's latest N files (default: all, or 10 with --flight)",
	  cli_positive, FIELD(output.max_files) },
	{ 0, "overwrite", NULL,
	  "leave samples in the kernel's rings, with frame-pointer stacks, and sleep until "
	  "SIGUSR2, a trigger or the end",
	  cli_switch, FIELD(overwrite) },
	{},
};

const struct cli_option cli_throughput_options[] = {
	{ 'z', "compression-level", "[LEVEL]", "compress with zstd (default level 1)", parse_level,
	  FIELD(output.writer.compression_level) },
	{ 0, "aio", "[N]", "write in the background, with up to N buffers in flight (default 4)",
	  parse_buffers, FIELD(output.writer.buffers) },
	{ 0, "mmap-flush", "SIZE",
	  "drain a ring only when it holds this much, or four times a second", parse_flush_size,
	  FIELD(flush_size) },
	{ 0, "source", "bpf|perf",
	  "record through BPF, or through perf events alone (default: $WAYMARK_SOURCE, else BPF "
	  "wherever it loads)",
	  cli_parse_source, FIELD(source), CLI_CHOICES(cli_sources) },
	{ 0, "affinity", "cpu|node", "drain each ring from its own CPU or NUMA node",
	  parse_affinity, FIELD(affinity), CLI_CHOICES(affinities) },
	{ 0, "threads", "[N]",
	  "drain and unwind with N threads, or one for each CPU (default: to suit the rate)",
	  parse_threads, FIELD(threads) },
	{ 'S', "snapshot", NULL, "keep only the end of a hardware trace, on SIGUSR2 and at the end",
	  cli_switch, FIELD(trace_snapshots) },
	{ 0, "aux-sample", "[SIZE]",
	  "put the end of a hardware trace (default 4K) into the samples of its group's members",
	  parse_trace_sample, FIELD(trace_sample_size) },
	{},
};

const struct cli_option cli_activity_options[] = {
	{ 0, "syscalls", NULL, "each system call, with its duration, error and file (needs root)",
	  cli_switch, FIELD(activity.syscalls) },
	{ 0, "faults", NULL, "each page fault, with its mapping", cli_switch,
	  FIELD(activity.faults) },
	{ 0, "mappings", NULL,
	  "memory that mmap, munmap, mremap and brk add or take away (needs root)", cli_switch,
	  FIELD(activity.mappings) },
	{ 0, "kmem", NULL, "the kernel's kmalloc and kfree for the target (needs root)", cli_switch,
	  FIELD(activity.kmem) },
	{ 0, "tasks", NULL, "each start, exec and exit of a process or thread (stacks need root)",
	  cli_switch, FIELD(activity.tasks) },
	{},
};

const struct cli_option cli_sampling_options[] = {
	{ 'e', "event", "EVENT,...",
	  "what to sample, in perf's syntax (default cpu-clock); "
	  "`waymark doctor --events` lists them",
	  cli_events, FIELD(events) },
	{ 0, "filter", "CONDITION",
	  "on the fields of the last tracepoint so far, as in 'count > 4096'", parse_filter,
	  FIELD(events) },
	{ 'F', "freq", "HZ", "samples for each second of CPU time (default 999), or max",
	  cli_frequency, FIELD(frequency) },
	{ 'c', "count", "N", "a sample every N events instead", cli_positive, FIELD(period) },
	{ 0, "call-graph", "METHOD",
	  "dwarf (the default) copies the stack and unwinds it, and dwarf,BYTES copies less; fp "
	  "follows frame pointers; none takes no stacks",
	  parse_call_graph, .choices = CLI_CHOICES(call_graphs) },
	{ 'g', "", NULL, NULL, cli_ignore },
	{ 'm', "mmap-pages", "SIZE[,SIZE]",
	  "each CPU's ring, in pages or as in 16M (default: to suit the rate), and its area for a "
	  "hardware trace (default 4M)",
	  parse_ring_sizes },
	{},
};

void cli_free_record_options(struct wm_record_options *options)
{
	wm_vec_free(&options->events);
	wm_vec_free(&options->target.pids);
	wm_vec_free(&options->target.tids);
	wm_vec_free(&options->target.cpus);
	wm_vec_free(&options->output.triggers);
	wm_probe_specs_free(&options->probes);
}

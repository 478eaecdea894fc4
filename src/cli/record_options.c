#include "cli/record_options.h"

#include <stdio.h>

#include "base/units.h"
#include "cli/values.h"

#define FIELD(name) offsetof(struct wm_record_options, name)

static int parse_events(const char *text, void *field, struct wm_error *err)
{
	return wm_events_parse(text, field, err);
}

static int parse_call_graph(const char *text, void *field, struct wm_error *err)
{
	static const char *const names[] = { "dwarf", "fp", "none", NULL };
	struct wm_record_options *options = field;
	const char *size = strchr(text, ',');
	uint64_t bytes = 0;
	char method[16];

	snprintf(method, sizeof(method), "%.*s", (int)strcspn(text, ","), text);
	int choice = cli_choose(method, names, err);

	if (choice < 0)
		return choice;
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

const struct cli_option cli_record_options[] = {
	{ 'o', "output", "FILE", "the recording (default perf.data); the last one becomes FILE.old",
	  cli_text, FIELD(output) },
	{ 0, "duration", "TIME",
	  "stop after this long, such as 30s, and end the command with SIGTERM", cli_duration,
	  FIELD(duration) },
	{ 0, "user", "USER",
	  "under sudo: run the command as this user, who also gets the recording", cli_text,
	  FIELD(user) },
	{ 0, "no-signposts", NULL, "leave the program's spans, marks and counters off", cli_switch,
	  FIELD(no_signposts) },
	{},
};

const struct cli_option cli_sampling_options[] = {
	{ 'e', "event", "EVENT,...",
	  "what to sample (default cycles, or cpu-clock without counters), with :u or :k for user "
	  "or kernel mode alone",
	  parse_events, FIELD(events) },
	{ 'F', "freq", "HZ", "samples for each second of CPU time (default 999)", cli_positive,
	  FIELD(frequency) },
	{ 'c', "count", "N", "a sample every N events instead", cli_positive, FIELD(period) },
	{ 0, "call-graph", "METHOD",
	  "dwarf (the default) copies the stack and unwinds it, and dwarf,BYTES copies less; fp "
	  "follows frame pointers; none takes no stacks",
	  parse_call_graph },
	{ 'g', "call-chains", NULL, NULL, cli_ignore },
	{ 'm', "mmap-pages", "SIZE",
	  "each CPU's ring, in pages or as in 16M (default: to suit the rate)", parse_ring_size,
	  FIELD(ring_size) },
	{},
};

void cli_check_record_options(const struct cli_command *command,
			      const struct wm_record_options *options)
{
	if (!options->argv[0])
		cli_usage_error(command,
				"name a command to record, as in: waymark record -- ./server");
	if (options->frequency && options->period)
		cli_usage_error(command, "-F and -c both set the rate; give one");
	if (strcmp(options->output, "-") == 0)
		cli_usage_error(command, "a recording needs a file; -o - is not available");
}

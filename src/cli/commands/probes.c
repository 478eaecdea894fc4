#include "analysis/probes/listing.h"
#include "base/os/proc.h"
#include "base/text/grid.h"
#include "cli/args/values.h"
#include "cli/reading.h"

enum { DEFAULT_LIMIT = 40 };

struct settings {
	wm_u64_vec pids;
	uint64_t limit;
	enum wm_table_format format;
};

static const struct cli_option options[] = {
	{ 'p', "pid", "PID,...", "in place of FILE: all that these processes have mapped", cli_ids,
	  offsetof(struct settings, pids) },
	{ 0, "limit", "FUNCTIONS",
	  "as text, at most this many (default: 40 on a terminal); 0 for all", cli_count,
	  offsetof(struct settings, limit) },
	CLI_FORMAT_OPTION(struct settings, format),
	{},
};

static int add_processes(const wm_u64_vec *pids, struct wm_file_set *set, struct wm_error *err)
{
	wm_vec_each(pid, pids) {
		struct wm_proc_status status;

		if (wm_proc_read_status((int32_t)*pid, &status) < 0)
			return wm_fail(err, ESRCH, "there is no process %d", (int32_t)*pid);

		int rc = wm_file_set_add_process(set, status.pid);

		if (rc < 0)
			return rc;
	}
	return set->own.count
		       ? 0
		       : wm_fail(err, EACCES, "cannot read its files; another user's need root");
}

static int list(const struct settings *settings, char **operands, const struct wm_search *search,
		struct wm_out *out, struct wm_error *err)
{
	WM_CLEANUP(wm_file_set_free) struct wm_file_set set = { search };
	WM_CLEANUP(wm_probe_listing_free) struct wm_probe_listing listing = {};
	WM_AUTO_VEC wm_code_files named = {};
	const char *file = settings->pids.count ? NULL : *operands++;
	int rc = file ? wm_file_set_find(&set, file, &named, err)
		      : add_processes(&settings->pids, &set, err);

	if (rc < 0 || (rc = wm_list_probes(file ? &named : &set.own, *operands, &listing)) < 0)
		return rc;
	if (!listing.usdt.count && !listing.functions.count)
		wm_warn(search->warnings, "%s",
			*operands ? "no USDT probe or native function has that in its name; a "
				    "function "
				    "of Python, Java or JavaScript cannot be probed"
				  : "it has neither USDT probes nor symbols; probe a function as "
				    "reports show it, by FILE+0xOFFSET");
	if (settings->format == WM_FORMAT_TEXT)
		wm_probe_listing_write_text(&listing, settings->limit ?: SIZE_MAX, out);
	else if (settings->format == WM_FORMAT_JSON)
		wm_probe_listing_write_json(&listing, out);
	else
		wm_probe_listing_write_csv(&listing, out);
	return 0;
}

static int run(const struct cli_command *command, char **argv)
{
	struct settings settings = { .limit = cli_screen().columns ? DEFAULT_LIMIT : 0 };
	WM_AUTO_OUT struct wm_out out = WM_OUT_FD(STDOUT_FILENO);
	char **operands = cli_parse(command, argv, &settings);
	size_t count = 0, files = !settings.pids.count;
	struct wm_warnings warnings = {};
	struct wm_lookup lookup = {};
	struct wm_error err = {};

	while (operands[count])
		count++;
	if (count < files || count > files + 1)
		cli_usage_error(command,
				"name one file, or a process with -p, and at most one pattern");
	cli_complete_lookup(&lookup, &warnings);

	int rc = list(&settings, operands, &lookup.search, &out, &err);
	int status = rc < 0 ? cli_fail(&err, rc) : cli_finish_output(&out, NULL);

	cli_say_warnings(&warnings);
	wm_vec_free(&settings.pids);
	return status;
}

const struct cli_command cli_probes_command = {
	.name = "probes",
	.summary = "list the USDT probes and functions that record --probe can make spans of",
	.operands = "[FILE] [PATTERN]",
	.description =
		"List the USDT probes and the functions of a program or library, or of all that a "
		"process has mapped. For probes that pair up, such as query__start and "
		"query__done, it prints the option to paste. PATTERN is any part of a name, or all "
		"of it with * and ?.",
	.examples = "waymark probes /usr/lib/postgresql/15/bin/postgres query\n"
		    "waymark probes -p $(pidof redis-server) '*Command'",
	.groups = { { "Options", options } },
	.run = run,
};

#include <inttypes.h>

#include "cli/args/values.h"
#include "cli/commands/record_options.h"
#include "cli/destination.h"
#include "cli/terminal/terminal.h"
#include "record/events/probes.h"
#include "record/target/command.h"
#include "stat/output.h"
#include "stat/run.h"

#define FIELD(name) offsetof(struct settings, name)
#define SEPARATOR "--vs"
#define USUAL_EVENTS                                                                          \
	"context-switches,cpu-migrations,page-faults,{cycles,instructions},{branches,branch-" \
	"misses}"
#define DETAILED_EVENTS                                                                         \
	"{L1-dcache-loads,L1-dcache-load-misses},{LLC-loads,LLC-load-misses},{dTLB-loads,dTLB-" \
	"load-misses}"

enum { MAX_COMMANDS = 26, RUNS_TO_COMPARE = 10, MAX_RUNS = 100000 };

struct settings {
	struct wm_stat_options options;
	wm_event_specs events;
	bool detailed;
	uint64_t runs;
	const char *output;
	enum wm_table_format format;
	bool format_given;
};

struct session {
	struct settings settings;
	char **commands[MAX_COMMANDS];
	struct wm_stat_series series[MAX_COMMANDS];
	size_t count;
	wm_counted_events events;
	struct wm_probes probes;
	struct cli_destination destination;
	struct wm_warnings warnings;
	struct wm_arena arena;
};

static volatile sig_atomic_t interrupted, signal_to_pass_on;

static int parse_interval(const char *text, void *field, struct wm_error *err)
{
	if (cli_milliseconds(text, field, err) < 0)
		return -EINVAL;
	return *(uint64_t *)field >= WM_MS ? 0
					   : wm_fail(err, EINVAL, "the shortest interval is 1ms");
}

static int parse_format(const char *text, void *field, struct wm_error *err)
{
	struct settings *settings = field;

	settings->format_given = true;
	return cli_format(text, &settings->format, err);
}

static enum wm_table_format format_of(const struct settings *settings)
{
	return settings->format_given ? settings->format
				      : (enum wm_table_format)cli_format_of_path(settings->output,
										 cli_format_names);
}

static const struct cli_option options[] = {
	{ 'e', "event", "EVENT,...",
	  "what to count, in perf's syntax; {a,b} counts a group together", cli_events,
	  FIELD(events) },
	{ 'd', "detailed", NULL, "also count cache and TLB misses", cli_switch, FIELD(detailed) },
	{ 'r', "repeat", "N",
	  "run the command N times, and show the mean and spread (default 1, or 10 with " SEPARATOR
	  ")",
	  cli_positive, FIELD(runs) },
	{ 'I', "interval-print", "DURATION",
	  "also show the counts of each interval, such as 500ms; a bare number is milliseconds",
	  parse_interval, FIELD(options.interval) },
	{ 0, "duration", "DURATION", "stop after this long, and end the command with SIGTERM",
	  cli_duration, FIELD(options.duration) },
	{ 0, "timeout", "DURATION", NULL, cli_milliseconds, FIELD(options.duration) },
	{ 0, "user", "USER", "under sudo: run the command as this user", cli_text,
	  FIELD(options.user) },
	{ 'o', "output", "FILE", "write the results here, apart from the command's output",
	  cli_text, FIELD(output) },
	{ 0, "format", "FORMAT",
	  "text, json or csv (default: by the output's extension, else text)", parse_format, 0,
	  CLI_CHOICES(cli_format_names) },
	{},
};

static const struct cli_option target_options[] = {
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

static void free_session(struct session *session)
{
	struct wm_target_options *target = &session->settings.options.target;

	wm_probes_remove(&session->probes);
	for (size_t i = 0; i < session->count; i++)
		wm_vec_free(&session->series[i].values);
	wm_vec_free(&session->events);
	wm_vec_free(&session->settings.events);
	wm_vec_free(&target->pids);
	wm_vec_free(&target->tids);
	wm_vec_free(&target->cpus);
	wm_arena_free(&session->arena);
	wm_warnings_free(&session->warnings);
}

static bool is_cpu_wide(const struct wm_target_options *target)
{
	return target->all_cpus || target->cpus.count || target->cgroup;
}

static void split_commands(const struct cli_command *command, char **words, struct session *session)
{
	session->commands[session->count++] = words;
	for (; *words; words++) {
		if (strcmp(*words, SEPARATOR) != 0)
			continue;
		*words = NULL;
		if (!session->commands[session->count - 1][0] || !words[1])
			cli_usage_error(command, SEPARATOR " stands between two commands");
		if (session->count == MAX_COMMANDS)
			cli_usage_error(command, "at most %d commands can be compared",
					MAX_COMMANDS);
		session->commands[session->count++] = words + 1;
	}
}

static void check_settings(const struct cli_command *command, struct session *session)
{
	struct settings *settings = &session->settings;
	const struct wm_target_options *target = &settings->options.target;
	bool has_tasks = target->pids.count || target->tids.count,
	     has_command = session->commands[0][0];

	if (!settings->runs)
		settings->runs = session->count > 1 ? RUNS_TO_COMPARE : 1;
	if (!has_command && !has_tasks && !is_cpu_wide(target))
		cli_usage_error(command, "name a command, as in: waymark stat -- ./import big.csv");
	if (has_tasks && is_cpu_wide(target))
		cli_usage_error(command, "-p and -t do not go with -a, -C or -G");
	if (settings->runs > MAX_RUNS)
		cli_usage_error(command, "-r is at most %d", MAX_RUNS);
	if (settings->runs > 1 && !has_command && !settings->options.duration)
		cli_usage_error(command, "-r needs a command or --duration");
	if (settings->options.interval && settings->runs * session->count > 1)
		cli_usage_error(command, "-I does not go with -r or " SEPARATOR);
}

static void describe_ids(struct wm_out *out, const char *what, const wm_u64_vec *ids)
{
	wm_vec_each(id, ids)
		wm_out_printf(out, "%s%s %" PRId64, out->size ? ", " : "", what, (int64_t)*id);
}

static const char *label_of(char *const *argv, const struct wm_target_options *target,
			    struct wm_arena *arena)
{
	WM_AUTO_OUT struct wm_out label = WM_OUT_MEMORY;

	describe_ids(&label, "process", &target->pids);
	describe_ids(&label, "thread", &target->tids);
	if (target->cgroup)
		wm_out_printf(&label, "cgroup %s%s", target->cgroup,
			      target->cpus.count ? " on " : "");
	else if (target->all_cpus && !target->cpus.count)
		wm_out_text(&label, "all CPUs");
	wm_vec_each(cpu, &target->cpus)
		wm_out_printf(&label, "%s%u", cpu == target->cpus.items ? "CPU " : ",", *cpu);
	for (char *const *word = argv; *word; word++)
		wm_out_printf(&label, "%s%s",
			      word > argv  ? " "
			      : label.size ? ", during "
					   : "",
			      *word);
	return wm_arena_copy(arena, wm_out_string(&label), label.size);
}

static int choose_events(struct session *session, struct wm_error *err)
{
	struct settings *settings = &session->settings;
	wm_event_specs *specs = &settings->events;
	size_t named = specs->count;
	int rc = named ? 0
		       : wm_events_parse(is_cpu_wide(&settings->options.target)
						 ? "cpu-clock," USUAL_EVENTS
						 : "task-clock," USUAL_EVENTS,
					 specs, err);

	if (rc == 0 && settings->detailed)
		rc = wm_events_parse(DETAILED_EVENTS, specs, err);
	rc = rc
		     ?: wm_probes_define(&session->probes, specs,
					 &(struct wm_search){ .warnings = &session->warnings },
					 err);
	for (size_t i = 0; i < specs->count && rc == 0; i++)
		if (!wm_vec_push(
			    &session->events,
			    (struct wm_counted_event){ specs->items[i], .optional = i >= named }))
			rc = -ENOMEM;
	return rc;
}

static void on_signal(int number, siginfo_t *info, void *context)
{
	(void)context;
	/* What the terminal sends, the command has had too. */
	if (info->si_code != SI_KERNEL)
		signal_to_pass_on = number;
	interrupted = true;
}

/* Commands are started after this, and must still ignore what they would have ignored. */
static void handle_signals(bool has_command)
{
	static const int stopping[] = { SIGINT, SIGTERM, SIGHUP, SIGPIPE };
	struct sigaction action = { .sa_sigaction = on_signal, .sa_flags = SA_SIGINFO }, before;

	for (size_t i = 0; i < WM_COUNT(stopping); i++)
		if (sigaction(stopping[i], NULL, &before) == 0 &&
		    (before.sa_handler != SIG_IGN || (stopping[i] == SIGINT && !has_command)))
			sigaction(stopping[i], &action, NULL);
	signal(SIGCHLD, SIG_DFL);
}

/* The commands take turns, so that a machine that warms up or slows down favours none. */
static int measure(struct session *session, struct wm_error *err)
{
	const struct settings *settings = &session->settings;
	int rc = 0;

	for (size_t turn = 0; turn < settings->runs * session->count && rc == 0 && !interrupted;
	     turn++) {
		struct wm_stat_series *series = &session->series[turn % session->count];

		rc = wm_stat_run(&settings->options, &session->events,
				 session->commands[turn % session->count], series, err);
		if (rc == 0 && interrupted && turn > 0) {
			wm_warn(&session->warnings, "the run that was interrupted is left out");
			series->values.count -= wm_stat_row_count(&session->events);
			series->runs--;
		}
	}
	return rc;
}

static void warn_of_gaps(struct session *session)
{
	bool has_hardware = false, lacks_hardware = false, user_only = false;

	wm_vec_each(event, &session->events) {
		const struct wm_attr *attr = &event->spec.attr;

		lacks_hardware |= event->refusal == -ENOENT;
		has_hardware |= !event->refusal &&
				(attr->type == WM_TYPE_HARDWARE || attr->type == WM_TYPE_HW_CACHE ||
				 attr->type == WM_TYPE_RAW);
		user_only |= !event->spec.modes_given && attr->flags & WM_ATTR_EXCLUDE_KERNEL &&
			     !wm_attr_is_clock(attr);
	}
	if (lacks_hardware && !has_hardware)
		wm_warn(&session->warnings, "this machine has no hardware counters, such as for "
					    "cycles, as is usual in a virtual machine");
	if (user_only)
		wm_warn(&session->warnings, "this user may count only user mode (:u); sudo would "
					    "add the kernel, and context switches");
	for (size_t i = 0; i < session->count; i++)
		if (session->series[i].status && !interrupted &&
		    session->settings.runs * session->count > 1)
			wm_warn(&session->warnings, "%s failed at least once, with status %d",
				session->series[i].label, session->series[i].status);
}

static int count_and_write(struct session *session, struct wm_error *err)
{
	struct settings *settings = &session->settings;
	struct wm_stat_output output = { format_of(settings), &session->events,
					 &session->destination.out };

	settings->options.on_interval = wm_stat_write_interval;
	settings->options.context = &output;
	for (size_t i = 0; i < session->count; i++)
		if (!(session->series[i].label = label_of(
			      session->commands[i], &settings->options.target, &session->arena)))
			return -ENOMEM;
	handle_signals(session->commands[0][0]);

	int rc = choose_events(session, err) ?: measure(session, err);

	settings->options.context = NULL;
	if (rc < 0)
		return rc;
	warn_of_gaps(session);
	return wm_stat_write_totals(&output, session->series, session->count)
		       ?: cli_destination_commit(&session->destination, err);
}

static int run(const struct cli_command *command, char **argv)
{
	WM_CLEANUP(free_session)
	struct session session = {
		.settings.options = { .warnings = &session.warnings,
				      .stop = &interrupted,
				      .signal_to_pass_on = &signal_to_pass_on },
	};
	struct wm_error err = {};
	int status = CLI_DONE;

	split_commands(command, cli_parse(command, argv, &session.settings), &session);
	check_settings(command, &session);

	int rc = cli_destination_open(&session.destination, session.settings.output, CLI_NO_SOURCES,
				      &err)
			 ?: count_and_write(&session, &err);

	cli_destination_free(&session.destination);
	cli_say_warnings(&session.warnings);
	for (size_t i = 0; i < session.count; i++)
		if (rc == 0 ||
		    (!session.series[i].runs && session.series[i].status >= WM_NOT_RUNNABLE))
			status = status ?: session.series[i].status;
	if (rc < 0)
		cli_fail(&err, rc);
	return rc < 0 && !status ? CLI_FAILED : status;
}

const struct cli_command cli_stat_command = {
	.name = "stat",
	.summary = "count events, and compare commands",
	.operands = "[--] [COMMAND [ARGUMENTS] [" SEPARATOR " COMMAND [ARGUMENTS]]...]",
	.description =
		"Count events in a command with all its threads and children, in running "
		"processes, or on whole CPUs. "
		"A count that shared its counter with others is scaled up, and marked. Commands "
		"with " SEPARATOR " between them run in turns, and are compared with the first. "
		"The exit status is the command's.",
	.examples =
		"waymark stat -- ./import big.csv\n"
		"waymark stat -e '{cycles,instructions}:u' -r 5 -- ./import big.csv\n"
		"waymark stat -- ./old big.csv --vs ./new big.csv\n"
		"waymark stat -p 1234 -I 1s\n"
		"sudo waymark stat -e 'syscalls:sys_enter_open*,uprobe:libc.so.6:malloc' -- make",
	.groups = { { "Options", options }, { "Other targets", target_options } },
	.runs_command = true,
	.run = run,
};

#include <inttypes.h>

#include "cli/args/values.h"
#include "cli/commands/stat_options.h"
#include "cli/destination.h"
#include "cli/terminal/terminal.h"
#include "record/events/probes.h"
#include "record/target/command.h"

#define USUAL_EVENTS                                                                          \
	"context-switches,cpu-migrations,page-faults,{cycles,instructions},{branches,branch-" \
	"misses}"
#define DETAILED_EVENTS                                                                         \
	"{L1-dcache-loads,L1-dcache-load-misses},{LLC-loads,LLC-load-misses},{dTLB-loads,dTLB-" \
	"load-misses}"

enum { MAX_COMMANDS = 26, RUNS_TO_COMPARE = 10, MAX_RUNS = 100000 };

struct session {
	struct cli_stat_settings settings;
	char **commands[MAX_COMMANDS];
	struct wm_stat_series series[MAX_COMMANDS];
	size_t count;
	wm_counted_events events;
	struct wm_probes probes;
	struct cli_destination destination;
	struct wm_stat_output output;
	struct wm_warnings warnings;
	struct wm_arena arena;
};

static volatile sig_atomic_t interrupted, signal_to_pass_on;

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
		if (strcmp(*words, CLI_STAT_SEPARATOR) != 0)
			continue;
		*words = NULL;
		if (!session->commands[session->count - 1][0] || !words[1])
			cli_usage_error(command, CLI_STAT_SEPARATOR " stands between two commands");
		if (session->count == MAX_COMMANDS)
			cli_usage_error(command, "at most %d commands can be compared",
					MAX_COMMANDS);
		session->commands[session->count++] = words + 1;
	}
}

static void check_settings(const struct cli_command *command, struct session *session)
{
	struct cli_stat_settings *settings = &session->settings;
	const struct wm_target_options *target = &settings->options.target;
	bool has_tasks = target->pids.count || target->tids.count,
	     has_command = session->commands[0][0];
	uint64_t last_interval;

	if (!settings->runs)
		settings->runs = session->count > 1 ? RUNS_TO_COMPARE : 1;
	if (!has_command && !has_tasks && !is_cpu_wide(target))
		cli_usage_error(command, "name a command, as in: waymark stat -- ./import big.csv");
	if (has_tasks && is_cpu_wide(target))
		cli_usage_error(command, "-p and -t do not go with -a, -C or -G");
	if (settings->intervals && !settings->options.interval)
		cli_usage_error(command, "--interval-count needs -I");
	if (__builtin_mul_overflow(settings->intervals, settings->options.interval, &last_interval))
		cli_usage_error(command, "--interval-count is too large");
	if (last_interval)
		settings->options.duration =
			WM_MIN(settings->options.duration ?: UINT64_MAX, last_interval);
	if (settings->runs > MAX_RUNS)
		cli_usage_error(command, "-r is at most %d", MAX_RUNS);
	if (settings->runs > 1 && !has_command && !settings->options.duration)
		cli_usage_error(command, "-r needs a command or --duration");
	if (settings->options.interval && settings->runs * session->count > 1)
		cli_usage_error(command, "-I does not go with -r or " CLI_STAT_SEPARATOR);
}

static void settle_output(const struct cli_command *command, struct session *session)
{
	struct cli_stat_settings *settings = &session->settings;
	bool like_perf = wm_stat_is_like_perf(&settings->perf);

	if (settings->format_given + settings->perf.json + !!settings->perf.separator > 1)
		cli_usage_error(command, "-x, -j and --format each choose the layout; give one");
	if (like_perf && session->count > 1)
		cli_usage_error(command, "perf's layouts have no place for " CLI_STAT_SEPARATOR
					 "; use --format");
	if (settings->output && settings->descriptor)
		cli_usage_error(command, "-o and --log-fd both say where to write; give one");
	if (!settings->format_given && !like_perf)
		settings->format = (enum wm_table_format)cli_format_of_path(settings->output,
									    cli_format_names);
	settings->options.needs_no_counter = like_perf;
	settings->perf.only_times = settings->perf.times && !settings->events.count;
	settings->perf.cgroup = settings->options.target.cgroup;
}

/* A command's own output stays apart from the results. */
static int open_destination(struct session *session, struct wm_error *err)
{
	const struct cli_stat_settings *settings = &session->settings;
	struct cli_destination *destination = &session->destination;
	bool to_standard_output =
		settings->output ? strcmp(settings->output, "-") == 0
				 : settings->format != WM_FORMAT_TEXT && !settings->descriptor;
	const char *path = to_standard_output ? NULL : settings->output;
	int rc = settings->appends ? cli_destination_append(destination, path, err)
				   : cli_destination_open(destination, path, CLI_NO_SOURCES, err);

	if (to_standard_output && (destination->out.fd = cli_take_standard_output()) < 0)
		return wm_fail(err, EBADF, "standard output is closed");
	if (!to_standard_output && !path)
		destination->out.fd = (int)settings->descriptor ?: STDERR_FILENO;
	return rc;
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
	struct cli_stat_settings *settings = &session->settings;
	wm_event_specs *specs = &settings->events;
	size_t named = specs->count;
	const char *clock = is_cpu_wide(&settings->options.target) ? "cpu-clock" : "task-clock";
	int rc = named ? 0 : wm_events_parse(clock, specs, err);

	if (rc == 0 && !named && !settings->only_times && !settings->perf.times)
		rc = wm_events_parse(USUAL_EVENTS, specs, err);
	if (rc == 0 && settings->detailed)
		rc = wm_events_parse(DETAILED_EVENTS, specs, err);
	rc = rc ?: cli_apply_modes(settings->modes, specs, err);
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

static int run_beside(const struct cli_stat_settings *settings, const char *script,
		      struct wm_error *err)
{
	WM_CLEANUP(wm_command_free) struct wm_command shell = WM_NO_COMMAND;
	char *argv[] = { "/bin/sh", "-c", (char *)script, NULL };

	if (!script || interrupted)
		return 0;

	int rc = wm_command_prepare(&shell, argv, NULL, settings->options.user, err)
			 ?: wm_command_start(&shell, err);

	if (rc < 0)
		return rc;
	wm_command_wait(&shell, UINT64_MAX);
	if (shell.status && !interrupted)
		return wm_fail(err, ECANCELED, "'%s' failed with status %d", script, shell.status);
	return 0;
}

/* The commands take turns, so that a machine that warms up or slows down favours none. */
static int measure(struct session *session, struct wm_error *err)
{
	const struct cli_stat_settings *settings = &session->settings;
	int rc = 0;

	for (size_t turn = 0; turn < settings->runs * session->count && rc == 0 && !interrupted;
	     turn++) {
		struct wm_stat_series *series = &session->series[turn % session->count];

		if ((rc = run_beside(settings, settings->before, err)) < 0)
			break;
		if (settings->syncs)
			sync();
		rc = wm_stat_run(&settings->options, &session->events,
				 session->commands[turn % session->count], series, err);
		if (rc == 0 && interrupted && turn > 0) {
			wm_warn(&session->warnings, "the run that was interrupted is left out");
			series->values.count -= wm_stat_row_count(&session->events);
			series->runs--;
		}
		rc = rc ?: run_beside(settings, settings->after, err);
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
	/* perf's layouts say both in their rows, and share standard error with these words. */
	if (wm_stat_is_like_perf(&session->settings.perf))
		lacks_hardware = user_only = false;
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

/* Intervals are a log, which is read while it grows and must outlast a kill. */
static int write_interval(void *context, const struct wm_stat_series *interval, uint64_t time)
{
	struct session *session = context;

	return wm_stat_write_interval(&session->output, interval, time)
		       ?: cli_destination_commit(&session->destination, &(struct wm_error){});
}

static int count_and_write(struct session *session, struct wm_error *err)
{
	struct cli_stat_settings *settings = &session->settings;

	session->output = (struct wm_stat_output){ settings->format, &session->events,
						   &session->destination.out, settings->perf };
	settings->options.on_interval = write_interval;
	settings->options.context = session;
	for (size_t i = 0; i < session->count; i++)
		if (!(session->series[i].label = label_of(
			      session->commands[i], &settings->options.target, &session->arena)))
			return -ENOMEM;
	handle_signals(session->commands[0][0]);

	int rc = choose_events(session, err) ?: measure(session, err);

	if (rc < 0)
		return rc;
	warn_of_gaps(session);
	return wm_stat_write_totals(&session->output, session->series, session->count)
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
	settle_output(command, &session);

	int rc = open_destination(&session, &err) ?: count_and_write(&session, &err);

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
	.operands = "[--] [COMMAND [ARGUMENTS] [" CLI_STAT_SEPARATOR " COMMAND [ARGUMENTS]]...]",
	.description =
		"Count events in a command with all its threads and children, in running "
		"processes, or on whole CPUs. "
		"A count that shared its counter with others is scaled up, and marked. Commands "
		"with " CLI_STAT_SEPARATOR
		" between them run in turns, and are compared with the first. "
		"The exit status is the command's.",
	.examples =
		"waymark stat -- ./import big.csv\n"
		"waymark stat -e '{cycles,instructions}:u' -r 5 -- ./import big.csv\n"
		"waymark stat -- ./old big.csv --vs ./new big.csv\n"
		"waymark stat -p 1234 -I 1s\n"
		"sudo waymark stat -e 'syscalls:sys_enter_open*,uprobe:libc.so.6:malloc' -- make",
	.groups = { { "Options", cli_stat_options },
		    { "Other targets", cli_stat_target_options },
		    { NULL, cli_perf_stat_options },
		    { NULL, cli_mode_options, offsetof(struct cli_stat_settings, modes) } },
	.runs_command = true,
	.run = run,
};

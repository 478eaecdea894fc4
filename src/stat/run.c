#include "stat/run.h"

#include <math.h>
#include <poll.h>

#include "base/text/units.h"
#include "event/reenabling.h"
#include "record/target/command.h"

/* How late the end of a process that is not our child may be noticed. */
#define POLL_INTERVAL (10 * WM_MS)

struct run {
	const struct wm_stat_options *options;
	wm_counted_events *events;
	struct wm_command command;
	struct wm_target target;
	struct wm_counting counting;
	struct wm_count *counts;
	struct wm_count *earlier; /* at the end of the last interval */
	struct wm_count *skipped; /* at the end of the delay */
	uint64_t start;
	uint64_t interval_start;
	struct wm_error *err;
};

static void free_run(struct run *run)
{
	wm_counting_close(&run->counting);
	wm_target_free(&run->target);
	wm_command_free(&run->command);
	free(run->counts);
	free(run->earlier);
	free(run->skipped);
}

/* The limit on descriptors is raised only meanwhile, so that no later command inherits it. */
static int open_events(struct run *run)
{
	struct rlimit files = {};
	bool raised =
		getrlimit(RLIMIT_NOFILE, &files) == 0 &&
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ files.rlim_max, files.rlim_max }) == 0;
	int rc = wm_counting_open(&run->counting, run->events, &run->target, run->err);

	if (raised)
		setrlimit(RLIMIT_NOFILE, &files);
	if (run->counting.missed_threads)
		wm_warn(run->options->warnings, "threads kept starting while the events were "
						"opened, so a few may not be counted");
	wm_vec_each(event, run->events)
		if (!event->refusal)
			wm_event_name_as_granted(&event->spec);
	return rc;
}

static int prepare(struct run *run, char *const *argv)
{
	int rc = argv[0] ? wm_command_prepare(&run->command, argv, NULL, run->options->user,
					      run->err)
			 : 0;

	run->counts = calloc(run->events->count, sizeof(*run->counts));
	run->earlier = calloc(run->events->count, sizeof(*run->earlier));
	run->skipped = calloc(run->events->count, sizeof(*run->skipped));
	if (rc < 0 || !run->counts || !run->earlier || !run->skipped)
		return rc ?: -ENOMEM;
	rc = wm_target_find(&run->target, &run->options->target, run->command.pid, run->err);
	return rc ?: open_events(run);
}

static struct wm_count count_since(struct wm_count total, struct wm_count earlier)
{
	return (struct wm_count){ total.value - earlier.value,
				  total.enabled_ns - earlier.enabled_ns,
				  total.running_ns - earlier.running_ns };
}

static int read_counts(struct run *run)
{
	int rc = wm_counting_read(&run->counting, run->counts, run->err);

	for (size_t i = 0; i < run->events->count; i++)
		run->counts[i] = count_since(run->counts[i], run->skipped[i]);
	return rc;
}

static int end_interval(struct run *run, uint64_t now)
{
	const double times[WM_STAT_TIMES] = { (double)(now - run->interval_start), NAN, NAN };
	struct wm_stat_series interval = {};

	for (size_t i = 0; i < run->events->count; i++)
		run->earlier[i] = count_since(run->counts[i], run->earlier[i]);

	int rc = wm_stat_add_run(&interval, run->events, run->earlier, run->target.cpu_wide, times);

	rc = rc ?: run->options->on_interval(run->options->context, &interval, now - run->start);
	memcpy(run->earlier, run->counts, run->events->count * sizeof(*run->counts));
	run->interval_start = now;
	wm_vec_free(&interval.values);
	return rc;
}

static bool has_ended(struct run *run)
{
	return *run->options->stop || (run->command.pid && wm_command_wait(&run->command, 0)) ||
	       wm_target_has_ended(&run->target);
}

/* A command's end wakes us by itself, so that we need not disturb it. */
static void sleep_for(const struct run *run, uint64_t time)
{
	bool must_look =
		run->target.processes.count || (run->command.pid && run->command.pidfd < 0);

	struct timespec timeout = wm_timespec(WM_MIN(time, must_look ? POLL_INTERVAL : WM_SECOND));

	ppoll(&(struct pollfd){ run->command.pidfd, POLLIN }, 1, &timeout, NULL);
}

/* That would revive a pinned event which has lost its counter, and hide the gap. So read first. */
static int enable_again(struct run *run)
{
	int rc = read_counts(run);

	if (rc == 0)
		wm_counting_switch(&run->counting, true);
	return rc;
}

/* The events count meanwhile, since a command's are switched on by its exec. */
static int skip_delay(struct run *run)
{
	uint64_t delay = run->options->delay, elapsed;

	if (!delay)
		return 0;
	while ((elapsed = wm_now() - run->start) < delay && !has_ended(run))
		sleep_for(run, delay - elapsed);
	if (elapsed < delay)
		wm_warn(run->options->warnings,
			"the run ended within the delay, so nothing was counted");
	run->start = run->interval_start = wm_now();
	return wm_counting_read(&run->counting, run->skipped, run->err);
}

static int wait_for_end(struct run *run)
{
	uint64_t duration = run->options->duration ?: UINT64_MAX,
		 interval = run->options->interval ?: UINT64_MAX;
	uint64_t due = interval;
	struct wm_reenabling reenabling =
		run->target.processes.count ? wm_reenabling_from_now() : (struct wm_reenabling){};
	int rc = 0;

	while (rc == 0 && !has_ended(run)) {
		uint64_t now = wm_now(), elapsed = now - run->start;

		if (elapsed >= duration)
			break;
		if (wm_reenabling_take(&reenabling) && (rc = enable_again(run)) < 0)
			break;
		if (elapsed < due) {
			sleep_for(run, WM_MIN(due, duration) - elapsed);
			continue;
		}
		rc = read_counts(run) ?: end_interval(run, now);
		due = (elapsed / interval + 1) * interval;
	}
	return rc;
}

static int add_up(struct run *run, struct wm_stat_series *series)
{
	const struct rusage *usage = &run->command.usage;
	bool has_usage = run->target.command && run->command.ended && !run->options->delay;
	uint64_t now = wm_now();
	const double times[WM_STAT_TIMES] = {
		(double)(now - run->start),
		has_usage ? (double)wm_timeval_ns(usage->ru_utime) : NAN,
		has_usage ? (double)wm_timeval_ns(usage->ru_stime) : NAN
	};

	wm_counting_switch(&run->counting, false);

	int rc = read_counts(run);

	if (rc == 0 && run->options->interval)
		rc = end_interval(run, now);
	return rc ?: wm_stat_add_run(series, run->events, run->counts, run->target.cpu_wide, times);
}

/* Returns its status, which is 0 if it ended only because its time was up. */
static int end_command(struct run *run)
{
	struct wm_command *command = &run->command;
	bool interrupted = *run->options->stop;
	int number = interrupted ? *run->options->signal_to_pass_on : SIGTERM;

	if (!command->pid || wm_command_wait(command, 0))
		return command->status;
	if (!wm_command_stop(command, number)) {
		wm_warn(run->options->warnings, "%s is still running, as process %d", command->name,
			command->pid);
		return WM_KILLED + (number ?: SIGINT);
	}
	return !interrupted && command->status == WM_KILLED + number ? 0 : command->status;
}

int wm_stat_run(const struct wm_stat_options *options, wm_counted_events *events, char *const *argv,
		struct wm_stat_series *series, struct wm_error *err)
{
	WM_CLEANUP(free_run)
	struct run run = { options,
			   events,
			   WM_NO_COMMAND,
			   WM_NO_TARGET,
			   { .may_be_empty = options->needs_no_counter },
			   .err = err };
	int rc = prepare(&run, argv);

	if (rc < 0)
		return rc;
	run.start = run.interval_start = wm_now();
	if (!run.target.command)
		wm_counting_switch(&run.counting, true);
	rc = argv[0] ? wm_command_start(&run.command, err) : 0;
	rc = rc ?: skip_delay(&run) ?: wait_for_end(&run) ?: add_up(&run, series);

	int status = end_command(&run);

	series->status = series->status ?: status;
	return rc;
}

#include "profile/threads/coverage.h"

#include <errno.h>

/* A longer run of missing ticks is given as this many gaps, so that work follows the records. */
enum { MOST_GAPS_AT_ONCE = 256 };
enum { MOST_EXITS_KEPT = 1 << 18 };
/* Ending a process may take this long, and this part of its CPU time more. */
#define LEAST_TEARDOWN (500 * WM_US)
enum { TEARDOWN_PART = 32 };
/* The kernel resumes sampling at its next tick, of which it has at least 100 a second. */
#define LONGEST_THROTTLE (10 * WM_MS)
/* No real duration comes near this, and sums of damaged ones must not overflow. */
#define LONGEST ((int64_t)1 << 56)

void wm_coverage_begin(struct wm_coverage *coverage, const struct wm_attr *attr)
{
	/* Samples that read counters are weighed by the counts, which leave nothing out. */
	if (!wm_attr_is_clock(attr) || !attr->sample_period || attr->flags & WM_ATTR_EXCLUDE_USER ||
	    attr->sample_type & WM_SAMPLE_READ)
		return;
	coverage->period = attr->flags & WM_ATTR_FREQ ? WM_SECOND / attr->sample_freq
						      : WM_MIN(attr->sample_period, WM_BIT(56));
	coverage->kernel_excluded = attr->flags & WM_ATTR_EXCLUDE_KERNEL;
	coverage->has_all_tasks =
		(attr->flags & (WM_ATTR_INHERIT | WM_ATTR_INHERIT_THREAD)) == WM_ATTR_INHERIT;
}

void wm_coverage_free(struct wm_coverage *coverage)
{
	wm_table_free(&coverage->threads);
	wm_vec_free(&coverage->exits);
	wm_vec_free(&coverage->gaps);
}

static int64_t bounded(uint64_t duration)
{
	return (int64_t)WM_MIN(duration, (uint64_t)LONGEST);
}

static void add_shortfall(struct wm_coverage *coverage, struct wm_thread_coverage *entry,
			  int64_t amount)
{
	entry->shortfall = WM_MAX(WM_MIN(entry->shortfall + amount, LONGEST), -LONGEST);
	coverage->shortfall = WM_MAX(WM_MIN(coverage->shortfall + amount, LONGEST), -LONGEST);
}

static struct wm_thread_coverage *entry_of(struct wm_coverage *coverage,
					   const struct wm_thread *thread, uint64_t time)
{
	uint32_t *guess = &coverage->likely[(uint32_t)thread->key % WM_COUNT(coverage->likely)];
	struct wm_thread_coverage *entry =
		*guess < coverage->threads.count &&
				coverage->threads.items[*guess].key == thread->key
			? &coverage->threads.items[*guess]
			: wm_table_put(&coverage->threads, &thread->key);

	if (!entry)
		return NULL;
	*guess = wm_table_id(&coverage->threads, entry);
	coverage->last_time = WM_MAX(coverage->last_time, time);
	entry->thread = (struct wm_thread){ thread->key, thread->pid, thread->name,
					    .cgroup = thread->cgroup };
	if (entry->epoch != coverage->epoch) {
		entry->epoch = coverage->epoch;
		entry->running = false;
		entry->cpu_clock = 0;
	}
	return entry;
}

static bool add_gap(struct wm_coverage *coverage, struct wm_thread_coverage *entry,
		    enum wm_unsampled_kind kind, uint64_t time, uint64_t duration)
{
	add_shortfall(coverage, entry, -(int64_t)duration);
	coverage->accounted += duration;
	return wm_vec_push(&coverage->gaps,
			   (struct wm_gap){ entry->thread, entry->cpu, kind, time, duration });
}

/* What may be given out for a thread. */
static int64_t due(const struct wm_coverage *coverage, const struct wm_thread_coverage *entry)
{
	return WM_MIN(entry->shortfall, coverage->shortfall);
}

/*
 * Gives out the whole periods that a thread is short of, or lacks only slack to be, evenly over the
 * time from its last record up to end.
 */
static int give_ticks(struct wm_coverage *coverage, struct wm_thread_coverage *entry, uint64_t end,
		      uint64_t slack)
{
	int64_t missing = due(coverage, entry) + (int64_t)slack;
	uint64_t begin = WM_MIN(entry->since, end);

	entry->since = WM_MAX(entry->since, end);
	if (wm_likely(missing < (int64_t)coverage->period))
		return 0;

	uint64_t ticks = (uint64_t)missing / coverage->period;
	uint64_t count = WM_MIN(ticks, (uint64_t)MOST_GAPS_AT_ONCE);
	uint64_t step = (end - begin) / (count + 1);
	bool is_kernels = coverage->kernel_excluded && begin >= coverage->lossy_until;

	for (uint64_t i = 0; i < count; i++)
		if (!add_gap(coverage, entry,
			     is_kernels ? WM_UNSAMPLED_KERNEL : WM_UNSAMPLED_RUNNING,
			     begin + (i + 1) * step,
			     (ticks / count + (i < ticks % count)) * coverage->period))
			return -ENOMEM;
	return 0;
}

static void count_running(struct wm_coverage *coverage, struct wm_thread_coverage *entry,
			  uint64_t time)
{
	if (!entry->running || time <= entry->since)
		return;
	add_shortfall(coverage, entry, bounded(time - entry->since));
	entry->ran += time - entry->since;
}

static int run_until(struct wm_coverage *coverage, struct wm_thread_coverage *entry, uint64_t time)
{
	count_running(coverage, entry, time);
	return entry->running ? give_ticks(coverage, entry, time, 0) : 0;
}

static void start_running(const struct wm_coverage *coverage, struct wm_thread_coverage *entry,
			  uint64_t time)
{
	entry->running = coverage->has_switches;
	if (entry->running)
		entry->since = WM_MAX(entry->since, time);
}

/* Idle threads share tid 0, and a thread that has exited has no more switch records. */
static bool is_followed(const struct wm_thread *thread)
{
	return thread->key > 0 && !thread->exited;
}

int wm_coverage_sample(struct wm_coverage *coverage, const struct wm_thread *thread, int32_t cpu,
		       uint64_t time, uint64_t period)
{
	coverage->accounted += period;
	if (!is_followed(thread))
		return 0;

	struct wm_thread_coverage *entry = entry_of(coverage, thread, time);

	if (!entry)
		return -ENOMEM;
	entry->cpu = cpu;
	if (wm_unlikely(!entry->running)) {
		entry->since_clock += period;
		start_running(coverage, entry, time);
		return 0;
	}
	count_running(coverage, entry, time);
	add_shortfall(coverage, entry, -bounded(period));
	/* A tick has just come, so the shortfall is a whole number of them, but for jitter. */
	return give_ticks(coverage, entry, time, coverage->period / 2);
}

/* What a thread ran after its last tick. */
static int give_rest(struct wm_coverage *coverage, struct wm_thread_coverage *entry)
{
	int64_t rest = due(coverage, entry);

	return rest <= 0 || add_gap(coverage, entry, WM_UNSAMPLED_RUNNING, entry->since,
				    (uint64_t)rest)
		       ? 0
		       : -ENOMEM;
}

/* A bound on a thread's CPU time after the last that the recording tells of. */
static uint64_t longest_unseen_end(const struct wm_thread_coverage *entry, uint64_t exit_time)
{
	uint64_t since_clock = entry->cpu_clock ? exit_time - WM_MIN(exit_time, entry->since) : 0;
	uint64_t teardown =
		entry->key == entry->thread.pid ? LEAST_TEARDOWN + entry->ran / TEARDOWN_PART : 0;

	return (uint64_t)bounded(since_clock - WM_MIN(since_clock, entry->since_clock) + teardown);
}

static int take_exit(struct wm_coverage *coverage, struct wm_thread_coverage *entry, uint64_t time)
{
	int rc = run_until(coverage, entry, time) ?: give_rest(coverage, entry);
	struct wm_gap end = { entry->thread, entry->cpu, WM_UNSAMPLED_RUNNING, time,
			      longest_unseen_end(entry, time) };

	if (rc == 0 && end.duration && coverage->has_all_tasks && !coverage->ticks_on_cpus &&
	    coverage->exits.count < MOST_EXITS_KEPT && !wm_vec_push(&coverage->exits, end))
		rc = -ENOMEM;
	wm_table_remove(&coverage->threads, entry);
	return rc;
}

static void expect_losses(struct wm_coverage *coverage, uint64_t time, uint64_t duration)
{
	coverage->lossy_until = WM_MAX(coverage->lossy_until, time + (uint64_t)bounded(duration));
}

int wm_coverage_record(struct wm_coverage *coverage, struct wm_machine *machine,
		       const struct wm_record *record)
{
	struct wm_record_header header = record->header;
	bool exits = header.type == WM_RECORD_EXIT;
	bool execs = header.type == WM_RECORD_COMM && header.misc & WM_MISC_COMM_EXEC;
	uint64_t time = record->sample.time;

	if (header.type == WM_RECORD_LOST) {
		coverage->has_losses = true;
		coverage->epoch++;
	}
	if (header.type == WM_RECORD_THROTTLE)
		expect_losses(coverage, time, LONGEST_THROTTLE);
	/* The clock of a whole CPU ticks on from task to task, and can only miss the kernel. */
	if (header.type == WM_RECORD_SWITCH_CPU_WIDE && !coverage->kernel_excluded)
		coverage->period = 0;
	if (!(exits || execs || wm_is_switch(header)) || record->sample.tid <= 0 ||
	    !coverage->period)
		return 0;

	const struct wm_thread *thread =
		exits ? wm_machine_thread(machine, record->task.pid, record->task.tid)
		      : wm_machine_thread(machine, record->sample.pid, record->sample.tid);

	if (thread && !exits && !is_followed(thread))
		return 0;

	struct wm_thread_coverage *entry = thread ? entry_of(coverage, thread, time) : NULL;

	if (!entry)
		return -ENOMEM;
	entry->cpu = record->sample.cpu;
	if (exits)
		return take_exit(coverage, entry, time);
	if (!execs && !(header.misc & WM_MISC_SWITCH_OUT)) {
		start_running(coverage, entry, time);
		return 0;
	}

	int rc = run_until(coverage, entry, time);

	entry->running = false;
	if (execs)
		start_running(coverage, entry, time);
	return rc;
}

int wm_coverage_catch_up(struct wm_coverage *coverage, uint64_t time)
{
	int rc = 0;

	wm_vec_each(entry, &coverage->threads)
		if (rc == 0 && entry->epoch == coverage->epoch && coverage->period)
			rc = run_until(coverage, entry, time);
	return rc;
}

static int take_detail(struct wm_coverage *coverage, uint64_t time, uint64_t detail)
{
	coverage->ticks_on_cpus = detail & WM_DETAIL_CLOCK_OF_CPUS && !coverage->kernel_excluded;

	bool has_switches = detail & WM_DETAIL_SWITCHES && !coverage->ticks_on_cpus;

	coverage->last_time = WM_MAX(coverage->last_time, time);
	if (has_switches == coverage->has_switches)
		return 0;

	int rc = wm_coverage_catch_up(coverage, time);

	coverage->has_switches = has_switches;
	coverage->epoch++;
	return rc;
}

static int take_cpu_clock(struct wm_coverage *coverage, struct wm_thread_coverage *entry,
			  uint64_t time, uint64_t cpu_clock)
{
	int rc = 0;

	if (entry->cpu_clock && cpu_clock >= entry->cpu_clock) {
		add_shortfall(coverage, entry,
			      bounded(cpu_clock - entry->cpu_clock) - bounded(entry->since_clock));
		rc = give_ticks(coverage, entry, time, 0);
	}
	entry->since = WM_MAX(entry->since, time);
	entry->cpu_clock = cpu_clock;
	entry->since_clock = 0;
	return rc;
}

int wm_coverage_note(struct wm_coverage *coverage, struct wm_machine *machine,
		     const struct wm_sample *sample, struct wm_wait_note note)
{
	if (note.kind == WM_WAIT_DETAIL)
		return take_detail(coverage, sample->time, note.value);
	if (note.kind == WM_WAIT_RING_FULL)
		expect_losses(coverage, sample->time, note.value);
	if (note.kind != WM_WAIT_CPU_CLOCK || coverage->has_switches || !coverage->period)
		return 0;

	const struct wm_thread *thread = wm_machine_thread(machine, sample->pid, sample->tid);

	if (thread && !is_followed(thread))
		return 0;

	struct wm_thread_coverage *entry = thread ? entry_of(coverage, thread, sample->time) : NULL;

	return entry ? take_cpu_clock(coverage, entry, sample->time, note.value) : -ENOMEM;
}

/*
 * A task's events end before its memory is freed, so only the kernel's total has that time. The
 * threads that exited share what is left of that total, each within its bound.
 */
static int give_unseen_ends(struct wm_coverage *coverage, uint64_t used)
{
	uint64_t left = used - WM_MIN(used, coverage->accounted);
	double bounds = 0;

	if (coverage->has_losses || left < coverage->period)
		return 0;
	wm_vec_each(end, &coverage->exits)
		bounds += (double)end->duration;
	wm_vec_each(end, &coverage->exits) {
		end->duration =
			(uint64_t)((double)end->duration * WM_MIN((double)left / bounds, 1.0));
		if (end->duration && !wm_vec_push(&coverage->gaps, *end))
			return -ENOMEM;
	}
	return 0;
}

int wm_coverage_finish(struct wm_coverage *coverage, uint64_t used)
{
	int rc = wm_coverage_catch_up(coverage, coverage->last_time);

	if (!coverage->period)
		return 0;
	wm_vec_each(entry, &coverage->threads)
		rc = rc ?: give_rest(coverage, entry);
	rc = rc ?: give_unseen_ends(coverage, used);
	coverage->period = 0;
	return rc;
}

struct wm_gap wm_coverage_take_gap(struct wm_coverage *coverage)
{
	struct wm_gap gap = coverage->gaps.items[coverage->gaps_taken++];

	if (coverage->gaps_taken == coverage->gaps.count)
		coverage->gaps_taken = coverage->gaps.count = 0;
	return gap;
}

struct wm_record wm_gap_sample(const struct wm_gap *gap)
{
	return (struct wm_record){
		.header = { WM_RECORD_SAMPLE, WM_MODE_USER },
		.sample = { .pid = gap->thread.pid,
			    .tid = gap->thread.key,
			    .time = gap->time,
			    .cpu = gap->cpu,
			    .ip = WM_UNSAMPLED_IP + gap->kind,
			    .period = gap->duration },
	};
}

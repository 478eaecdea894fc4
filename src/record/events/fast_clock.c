#include "record/events/fast_clock.h"

#include "base/os/clock.h"

/* A task that ends misses half a period, on average. */
#define MISSED_BY_EXIT (WM_SECOND / WM_DEFAULT_FREQUENCY / 2)
#define MISSED_TO_BEGIN (6 * MISSED_BY_EXIT)
/* The tolerance uses this up within 120 ms of a long-lived task's CPU time. */
#define MOST_MISSED (12 * MISSED_BY_EXIT)
/* How long the clock stays on without any exit, and off after a loss. */
#define PATIENCE (1 * WM_SECOND)

enum {
	SPEED = 3,
	TOLERATED_PERCENT = 5,
	/* After so many periods, the half that a task misses is within the tolerance. */
	YOUNG_TICKS = 10,
};

void wm_fast_clock_open(struct wm_fast_clock *clock, struct wm_sampler *sampler)
{
	struct wm_event_spec spec = wm_software_event("fast clock", WM_SW_CPU_CLOCK);

	spec.attr.flags |= WM_ATTR_FREQ;
	spec.attr.sample_freq = (uint64_t)SPEED * WM_DEFAULT_FREQUENCY;
	if (!sampler->context->bpf && !sampler->context->options->target.no_inherit &&
	    !sampler->context->options->frequency &&
	    wm_sampler_add_supplement(sampler, spec, WM_ROLE_FAST_CLOCK))
		clock->sampler = sampler;
}

void wm_fast_clock_free(struct wm_fast_clock *clock)
{
	wm_table_free(&clock->young);
}

static int make_young(struct wm_fast_clock *clock, int32_t tid)
{
	struct wm_young_task *task = wm_table_put(&clock->young, &tid);

	if (!task)
		return -ENOMEM;
	task->ticks_left = YOUNG_TICKS;
	return 1;
}

/* The parent too: at a switch between the two, the kernel swaps their clocks. */
static int follow_fork(struct wm_fast_clock *clock, const struct wm_record *record)
{
	if (!clock->on || record->sample.time < clock->switched_at)
		return 1;
	return make_young(clock, record->task.tid) < 0 ? -ENOMEM
						       : make_young(clock, record->task.ptid);
}

static void follow_exit(struct wm_fast_clock *clock, const struct wm_record *record)
{
	struct wm_young_task *task = wm_table_get(&clock->young, &record->task.tid);

	if (task)
		wm_table_remove(&clock->young, task);
	clock->missed = WM_MIN(clock->missed + MISSED_BY_EXIT, MOST_MISSED);
	clock->last_exit = record->sample.time;
}

static bool is_off_at(const struct wm_fast_clock *clock, uint64_t time)
{
	return !clock->on && time > clock->switched_at;
}

static bool admit_fast(struct wm_fast_clock *clock, const struct wm_sample *sample)
{
	struct wm_young_task *task = wm_table_get(&clock->young, &sample->tid);
	uint64_t cpu = WM_BIT(sample->cpu % 64);

	clock->still_ticks |= is_off_at(clock, sample->time);
	if (!task || !(task->ticks_left || task->cpus & cpu))
		return false;
	task->cpus |= cpu;
	return true;
}

/* The first event takes over at one of its own ticks, so that no time is counted twice. */
static bool admit_slow(struct wm_fast_clock *clock, const struct wm_sample *sample)
{
	struct wm_young_task *task = wm_table_get(&clock->young, &sample->tid);
	uint64_t cpu = WM_BIT(sample->cpu % 64);

	clock->missed -= WM_MIN(clock->missed, sample->period * TOLERATED_PERCENT / 100);
	if (!task)
		return true;
	if (is_off_at(clock, sample->time))
		task->ticks_left = 0;

	bool is_replaced = task->ticks_left || task->cpus & cpu;

	task->ticks_left -= task->ticks_left > 0;
	task->cpus &= ~cpu;
	if (!task->ticks_left && !task->cpus)
		wm_table_remove(&clock->young, task);
	return !is_replaced;
}

int wm_fast_clock_admit(struct wm_fast_clock *clock, enum wm_role role,
			const struct wm_record *record)
{
	uint32_t type = record->header.type;

	if (!clock->sampler)
		return 1;
	if (type == WM_RECORD_SAMPLE && role == WM_ROLE_SAMPLES)
		return admit_slow(clock, &record->sample);
	if (type == WM_RECORD_SAMPLE && role == WM_ROLE_FAST_CLOCK)
		return admit_fast(clock, &record->sample);
	if (type == WM_RECORD_FORK)
		return follow_fork(clock, record);
	if (type == WM_RECORD_EXIT)
		follow_exit(clock, record);
	if (type == WM_RECORD_LOST || type == WM_RECORD_THROTTLE)
		clock->rest_until = record->sample.time + PATIENCE;
	return 1;
}

void wm_fast_clock_adjust(struct wm_fast_clock *clock, uint64_t now)
{
	if (!clock->sampler)
		return;
	if (now > clock->last_exit + PATIENCE)
		clock->missed = 0;

	bool wanted = clock->missed >= (clock->on ? 1 : MISSED_TO_BEGIN) &&
		      now >= clock->rest_until &&
		      !wm_vec_last(&clock->sampler->context->plans)->given_up;

	/* A task that is born during the call can miss it; see event/reenabling.h. */
	if (wanted == clock->on && !clock->still_ticks)
		return;
	wm_context_enable(clock->sampler->context, WM_BIT(WM_ROLE_FAST_CLOCK), wanted);
	clock->on = wanted;
	clock->switched_at = wm_record_time();
	clock->still_ticks = false;
}

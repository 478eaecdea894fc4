#include "record/events/other_clock.h"

#include "base/os/clock.h"

/* The CPUs' clocks come back once they would have gained for so long, and outlast their gain by
 * this. */
#define GAIN_TO_BEGIN (80 * WM_MS)
#define MOST_GAIN (1 * WM_SECOND)

enum {
	/* A task that ends misses half a period, which is 5% of so many. */
	PERIODS_FOR_AN_EXIT = 10,
	/* A tick costs about as much as setting a thread's clock for so many waits. */
	WAITS_FOR_A_TICK = 4,
	FIRST_PATIENCE = 32,
	PATIENCE_GROWTH = 8,
};

void wm_other_clock_open(struct wm_other_clock *clock, struct wm_sampler *sampler)
{
	struct wm_event_spec spec = sampler->context->plans.items[0].spec;
	uint32_t event = (uint32_t)sampler->context->plans.count;

	spec.attr.flags &= ~WM_SIDE_BAND;
	if (sampler->other_clock == WM_ROLE_SHORT_COPIES)
		spec.stack_copy = WM_SHORT_COPY;
	if (sampler->other_clock &&
	    wm_sampler_add(sampler, spec, sampler->other_clock, &(struct wm_error){}) == 0)
		*clock = (struct wm_other_clock){ sampler, event, .patience = FIRST_PATIENCE };
}

static enum wm_role role_if(const struct wm_other_clock *clock, bool on)
{
	return on ? clock->sampler->other_clock : WM_ROLE_SAMPLES;
}

enum wm_role wm_other_clock_running(const struct wm_other_clock *clock)
{
	return role_if(clock, clock->on);
}

bool wm_other_clock_leaves_cpus_ticking(const struct wm_other_clock *clock)
{
	return clock->sampler && clock->sampler->other_clock == WM_ROLE_CLOCK_OF_THREADS &&
	       !clock->on;
}

bool wm_other_clock_admits(const struct wm_other_clock *clock, enum wm_role role,
			   const struct wm_record *record)
{
	if (!clock->sampler || record->header.type != WM_RECORD_SAMPLE)
		return true;

	bool was_on = clock->on == (record->sample.time >= clock->switched_at);

	return role != role_if(clock, !was_on);
}

/* A tick that samples the target is one that no stranger pays for. */
static bool do_cpus_gain(struct wm_other_clock *clock, const struct wm_record_counts *counts,
			 uint64_t now)
{
	const struct wm_record_context *context = clock->sampler->context;
	uint64_t period = WM_SECOND / WM_MAX(context->rate, (uint64_t)1);
	uint64_t ticks_worth = (counts->waits - clock->seen.waits) / WAITS_FOR_A_TICK +
			       (counts->samples - clock->seen.samples);
	uint64_t gain = (counts->exits - clock->seen.exits) * PERIODS_FOR_AN_EXIT * period +
			ticks_worth * period / context->target->cpus.count;

	if (!clock->seen_at)
		gain = MOST_GAIN;
	clock->gainful_until =
		WM_MIN(WM_MAX(clock->gainful_until, clock->seen_at ?: now) + gain, now + MOST_GAIN);
	return clock->gainful_until > now + (clock->on ? GAIN_TO_BEGIN : 0);
}

/* The draining threads look the events' ids up. */
static bool open_on_threads(struct wm_other_clock *clock, const struct wm_machine *machine,
			    struct wm_record_queue *queue)
{
	WM_AUTO_VEC wm_u64_vec tids = {};
	size_t first = clock->sampler->descriptors.count;

	wm_vec_each(thread, &machine->threads)
		if (thread->key > 0 && !thread->exited &&
		    !wm_vec_push(&tids, (uint64_t)thread->key))
			return false;
	if (wm_sampler_open_late(clock->sampler, clock->event, &tids) < 0)
		return false;
	wm_record_queue_pause(queue, true);

	int rc = wm_sampler_register_ids(clock->sampler, first, &(struct wm_error){});

	wm_record_queue_pause(queue, false);
	return rc == 0;
}

/*
 * A thread that is born before its parent has a clock would never get one. So the clocks take over
 * only once the records have shown that none was born meanwhile.
 */
static bool are_threads_ready(struct wm_other_clock *clock, const struct wm_record_counts *counts,
			      const struct wm_machine *machine, struct wm_record_queue *queue)
{
	bool failed = clock->opened_at ? counts->tasks > clock->seen.tasks
				       : !open_on_threads(clock, machine, queue);

	if (!failed && !clock->opened_at) {
		wm_context_enable(clock->sampler->context, WM_BIT(WM_ROLE_CLOCK_OF_THREADS), true);
		clock->opened_at = wm_record_time();
	}
	if (failed)
		clock->gainful_until = wm_record_time() + MOST_GAIN;
	return !failed && queue->settled > clock->opened_at;
}

/* Stacks are cut until the long copies are back, so each such failure makes the next try later. */
static bool do_short_copies_do(struct wm_other_clock *clock, const struct wm_record_counts *counts)
{
	if (counts->long_stacks > clock->seen.long_stacks) {
		clock->calm_since = counts->samples;
		clock->patience *= clock->on ? PATIENCE_GROWTH : 1;
	}
	return counts->samples - clock->calm_since >= clock->patience;
}

static void change_places(struct wm_other_clock *clock)
{
	const struct wm_record_context *context = clock->sampler->context;

	wm_context_enable(context, WM_BIT(role_if(clock, !clock->on)), true);
	clock->on = !clock->on;
	clock->switched_at = wm_record_time();
	wm_context_enable(context, WM_BIT(role_if(clock, !clock->on)), false);
}

bool wm_other_clock_adjust(struct wm_other_clock *clock, const struct wm_record_counts *counts,
			   const struct wm_machine *machine, struct wm_record_queue *queue)
{
	/* Only one change is remembered, so all records before it must have been admitted. */
	if (!clock->sampler || queue->settled < clock->switched_at ||
	    clock->sampler->context->plans.items[clock->event].given_up)
		return false;

	uint64_t now = wm_record_time();
	bool was_on = clock->on;
	bool wanted =
		role_if(clock, true) == WM_ROLE_SHORT_COPIES
			? do_short_copies_do(clock, counts)
			: !do_cpus_gain(clock, counts, now) &&
				  (was_on || are_threads_ready(clock, counts, machine, queue));

	clock->seen = *counts;
	clock->seen_at = now;
	if (wanted != was_on)
		change_places(clock);
	if (!wanted && clock->gainful_until > now) {
		wm_sampler_close_late(clock->sampler, clock->event);
		clock->opened_at = 0;
	}
	return wanted != was_on;
}

#include "record/events/other_clock.h"

#include "base/os/clock.h"

/* A CPU's clock comes on once it would have gained for so long, and outlasts its gain by this. */
#define GAIN_TO_BEGIN (80 * WM_MS)
#define MOST_GAIN (1 * WM_SECOND)

enum {
	/* A task that ends misses half a period, which is 5% of so many. */
	PERIODS_FOR_AN_EXIT = 10,
	/* A tick costs about as much as setting a task's clock for so many waits. */
	WAITS_FOR_A_TICK = 2,
	FIRST_PATIENCE = 32,
	PATIENCE_GROWTH = 8,
};

void wm_other_clock_open(struct wm_other_clock *clock, struct wm_sampler *sampler)
{
	struct wm_record_context *context = sampler->context;
	struct wm_event_spec spec = context->plans.items[0].spec;
	uint32_t event = (uint32_t)context->plans.count;

	if (sampler->other_clock == WM_ROLE_SHORT_COPIES)
		spec.stack_copy = WM_SHORT_COPY;
	else
		spec.attr.config = WM_SW_CPU_CLOCK;
	if (sampler->other_clock &&
	    wm_sampler_add(sampler, spec, sampler->other_clock, &(struct wm_error){}) == 0)
		*clock = (struct wm_other_clock){ context, event, .patience = FIRST_PATIENCE };
}

static enum wm_role role_if(const struct wm_other_clock *clock, bool on)
{
	return on ? wm_context_role(clock->context, clock->event) : WM_ROLE_SAMPLES;
}

enum wm_role wm_other_clock_running(const struct wm_other_clock *clock)
{
	return role_if(clock, clock->on);
}

bool wm_other_clock_admits(const struct wm_other_clock *clock, enum wm_role role,
			   const struct wm_record *record)
{
	if (!clock->context || record->header.type != WM_RECORD_SAMPLE)
		return true;

	bool was_on = clock->on == (record->sample.time >= clock->switched_at);

	return role != role_if(clock, !was_on);
}

static bool do_cpus_gain(struct wm_other_clock *clock, const struct wm_record_counts *counts,
			 uint64_t now)
{
	uint64_t period = WM_SECOND / WM_MAX(clock->context->rate, (uint64_t)1);
	uint64_t gain = (counts->exits - clock->seen.exits) * PERIODS_FOR_AN_EXIT * period +
			(counts->waits - clock->seen.waits) * period /
				(WAITS_FOR_A_TICK * clock->context->target->cpus.count);

	clock->gainful_until = WM_MIN(WM_MAX(clock->gainful_until, now) + gain, now + MOST_GAIN);
	return clock->gainful_until > now + (clock->on ? 0 : GAIN_TO_BEGIN);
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

bool wm_other_clock_adjust(struct wm_other_clock *clock, const struct wm_record_counts *counts,
			   uint64_t reached)
{
	/* Only one change is remembered, so all records before it must have been admitted. */
	if (!clock->context || reached < clock->switched_at ||
	    clock->context->plans.items[clock->event].given_up)
		return false;

	bool wanted = role_if(clock, true) == WM_ROLE_SHORT_COPIES
			      ? do_short_copies_do(clock, counts)
			      : do_cpus_gain(clock, counts, reached);

	clock->seen = *counts;
	if (wanted == clock->on)
		return false;
	wm_context_enable(clock->context, WM_BIT(role_if(clock, wanted)), true);
	clock->on = wanted;
	clock->switched_at = wm_record_time();
	wm_context_enable(clock->context, WM_BIT(role_if(clock, !wanted)), false);
	return true;
}

#include "record/signposts/tick_clock.h"

#include "base/os/clock.h"
#include "base/os/file.h"
#include "signpost/protocol.h"

#define CLOCK_SOURCE "/sys/devices/system/clocksource/clocksource0/current_clocksource"

enum { ANCHOR_TRIES = 4 };

bool wm_ticks_are_reliable(void)
{
	char source[32];

	if (!WM_HAVE_TICKS || wm_read_line(CLOCK_SOURCE, source, sizeof(source)) < 0)
		return false;
	return strcmp(source, "tsc") == 0 || strcmp(source, "arch_sys_counter") == 0;
}

/* An interrupt may fall between the readings, so we take the closest of a few. */
struct wm_anchor wm_anchor_now(void)
{
	struct wm_anchor best = {};
	uint64_t least = UINT64_MAX;

	for (int i = 0; i < ANCHOR_TRIES; i++) {
		uint64_t before = wm_record_time(), ticks = wm_ticks(),
			 gap = wm_record_time() - before;

		if (gap < least) {
			least = gap;
			best = (struct wm_anchor){ ticks, before + gap / 2 };
		}
	}
	return best;
}

static struct wm_anchor anchor_at(const struct wm_tick_clock *clock, uint64_t index)
{
	return clock->anchors[index % WM_TICK_ANCHORS];
}

void wm_tick_clock_add(struct wm_tick_clock *clock, struct wm_anchor anchor)
{
	/* The counter may start again after a suspend. */
	if (clock->count && anchor.ticks < anchor_at(clock, clock->count - 1).ticks)
		clock->count = clock->length = 0;
	clock->anchors[clock->count++ % WM_TICK_ANCHORS] = anchor;
}

static double ns_per_tick(struct wm_anchor from, struct wm_anchor to)
{
	return to.ticks > from.ticks
		       ? (double)(to.time - from.time) / (double)(to.ticks - from.ticks)
		       : 0;
}

uint64_t wm_tick_clock_seek(struct wm_tick_clock *clock, uint64_t ticks)
{
	uint64_t low = clock->count - WM_MIN(clock->count, WM_TICK_ANCHORS),
		 high = clock->count - 1;
	struct wm_anchor oldest = anchor_at(clock, low), latest = anchor_at(clock, high);

	if (ticks >= latest.ticks)
		return latest.time;
	if (ticks < oldest.ticks) {
		double before = (double)(oldest.ticks - ticks) * ns_per_tick(oldest, latest);

		return before < (double)oldest.time ? oldest.time - (uint64_t)before : 0;
	}
	while (high - low > 1) {
		uint64_t middle = low + (high - low) / 2;

		if (anchor_at(clock, middle).ticks <= ticks)
			low = middle;
		else
			high = middle;
	}
	clock->from = anchor_at(clock, low);
	clock->length = anchor_at(clock, high).ticks - clock->from.ticks;
	clock->ns_per_tick = ns_per_tick(clock->from, anchor_at(clock, high));
	return wm_tick_clock_time(clock, ticks);
}

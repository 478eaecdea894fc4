/* The parts of a profile that views may use, as in wm_profile_header(profile). model.h has what
 * each is. */
#pragma once

#include "profile/model.h"

#define WM_PART(name, type, value, ...)                                              \
	static inline type wm_profile_##name(__VA_ARGS__ struct wm_profile *profile) \
	{                                                                            \
		return value;                                                        \
	}

WM_PART(warnings, struct wm_warnings *, profile->options.reader.warnings, const)
WM_PART(filter, const struct wm_filter *, &profile->asked, const)
WM_PART(measure, enum wm_measure, profile->options.measure, const)
WM_PART(machine, const struct wm_machine *, &profile->tracker.machine, const)
WM_PART(symbolizer, struct wm_symbolizer *, &profile->tracker.symbolizer)
WM_PART(locations, struct wm_locations *, &profile->tracker.locations)
WM_PART(reader, struct wm_reader *, profile->reader, const)
WM_PART(header, const struct wm_header *, profile->header, const)
WM_PART(signposts, const struct wm_signposts *, &profile->signposts, const)
WM_PART(stacks, const struct wm_stacks *, &profile->stacks, const)
WM_PART(names, struct wm_names *, &profile->names)
WM_PART(states, const struct wm_states *, &profile->states, const)
WM_PART(op_totals, const struct wm_op_totals *, &profile->op_totals, const)
WM_PART(is_filtered, bool, profile->filtered, const)
WM_PART(window_start, uint64_t, profile->window_start, const)
WM_PART(window_end, uint64_t, profile->window_end, const)
WM_PART(measured_event, uint32_t, profile->measured_event, const)
WM_PART(start_time, uint64_t, profile->start_time, const)
WM_PART(heap, const struct wm_heap *, &profile->heap, const)
WM_PART(heap_estimate, const struct wm_heap_estimate *, &profile->heap_estimate, const)
WM_PART(idle_threads, const struct wm_idle_threads *, &profile->idle_threads, const)
WM_PART(found_any, bool, profile->found_any, const)

static inline bool wm_item_is_gap(const struct wm_profile *profile, const struct wm_item *item)
{
	return item == &profile->gap_item;
}

/* Frees the stacks of a profile that has been read, once they have all been named. */
static inline void wm_profile_forget_stacks(struct wm_profile *profile)
{
	wm_stacks_free(&profile->stacks);
}

/* These two add to the options, before the first item is read. */
static inline void wm_profile_want_signposts(struct wm_profile *profile, unsigned wanted)
{
	profile->signposts.wanted |= wanted;
}

static inline void wm_profile_want_gaps(struct wm_profile *profile, bool wanted)
{
	profile->options.gaps |= wanted;
}

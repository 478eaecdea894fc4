/* Joins a profile to the states of its threads: what they are told, and what the filter keeps. */
#pragma once

#include "profile/model.h"

/* Before the first item: has sink called with each part of a stretch that passes the filter. */
void wm_profile_follow_states(struct wm_profile *profile, wm_stretch_sink *sink, void *context);
/* If the profile has a filter, this sink gets every stretch whole, with the same context. */
void wm_profile_follow_unfiltered(struct wm_profile *profile, wm_stretch_sink *sink);

/* For the profile itself: tells the states of a sample that has its stack. */
int wm_profile_follow_sample(struct wm_profile *profile, const struct wm_item *item);

/* perf record --off-cpu sums waits by stack, into samples whose times mean nothing. */
bool wm_event_is_off_cpu(const struct wm_event *event);
/* Newer versions of perf put such a sample's thread, time off the CPU and chain in its raw data. */
void wm_unpack_off_cpu(struct wm_record *record);

/*
 * The event whose samples stand for CPU time, or WM_NONE: a clock, or else cycles at a fixed
 * frequency. It passes the filter.
 */
uint32_t wm_profile_cpu_event(const struct wm_profile *profile);

/* The nanoseconds that a sample of that event stands for. */
static inline uint64_t wm_sample_cpu_time(const struct wm_attr *attr, uint64_t weight)
{
	return wm_attr_is_clock(attr) ? weight : WM_SECOND / attr->sample_freq;
}

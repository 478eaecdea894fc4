/* What the exports that keep threads apart share: each thread's samples in order, with names. */
#pragma once

#include "base/text/json.h"
#include "profile/summary.h"
#include "profile/threads/timeline.h"

struct wm_point {
	uint64_t time;
	struct wm_weight weight;
	uint32_t node; /* in the thread samples's tree */
	uint32_t event;
};

struct wm_thread_log {
	int32_t pid;
	int32_t tid;
	const char *name;
	WM_VEC(struct wm_point) points;
};

/* Zero-initialised is empty. */
struct wm_thread_samples {
	struct wm_profile *profile;
	struct wm_call_tree tree; /* only its labels and its nodes' keys mean anything */
	/* With a timeline, one for each of its tracks, whose samples have moved here. */
	WM_VEC(struct wm_thread_log) thread_logs;
	struct wm_timeline timeline;
	wm_u32_vec node_of_stack;
};

/* keys are those of the frames. Both read the whole profile; free the thread samples even on
 * failure. */
int wm_thread_samples_read(struct wm_profile *profile, unsigned keys,
			   struct wm_thread_samples *thread_samples, struct wm_error *err);
/*
 * The same, but for another measure than CPU time, or without times: points are sums, with no
 * timeline.
 */
int wm_thread_samples_measure(struct wm_profile *profile, unsigned keys,
			      struct wm_thread_samples *thread_samples, struct wm_error *err);
void wm_thread_samples_free(struct wm_thread_samples *thread_samples);

/* For formats that hold one event: drops the points of the others. NULL if there are none. */
const struct wm_event *wm_thread_samples_keep_main_event(struct wm_thread_samples *thread_samples);

/* When the timeline begins, in nanoseconds since 1970; 0 if that is not known. */
uint64_t wm_thread_samples_wall_time(const struct wm_thread_samples *thread_samples);

/* In nanoseconds; 0 if its event does not tell. */
static inline uint64_t wm_point_cpu_time(const struct wm_thread_samples *thread_samples,
					 const struct wm_point *point)
{
	struct wm_kept_sample sample = { .weight = point->weight.period,
					 .event = (uint16_t)point->event };

	return wm_timeline_cpu_time(&thread_samples->timeline, &sample);
}

/*
 * The model in its kept form: for each thread, its samples and the stretches of its time, in order.
 * A sample takes 24 bytes, a stretch about 6 and a span 40. All of it has passed the profile's
 * filter, except what wm_each_unfiltered_stretch visits.
 *
 * Stacks are ids in profile->stacks; wm_call_tree_locate (summary.h) names them. Spans, marks and
 * counters are in profile->signposts, and wm_timeline_thread_of finds their threads.
 *
 *	rc = wm_timeline_read(profile, &timeline, err);
 *	wm_vec_each(track, &timeline.tracks)
 *		wm_each_stretch(at, &timeline.shapes, &track->stretches, 0, UINT64_MAX)
 *			draw(track->name, at.begin, at.end, at.shape->state);
 */
#pragma once

#include "profile/profile.h"
#include "profile/threads/stretch_list.h"

struct wm_kept_sample {
	uint64_t time;
	uint64_t weight;
	uint32_t stack;
	uint16_t event;
	int16_t cpu; /* -1 if it was not recorded */
};

struct wm_kept_op {
	uint64_t begin; /* the same as end, but for a system call */
	uint64_t end;
	uint32_t row; /* of the profile's totals */
};

/* The records were lost shortly before this time. */
struct wm_kept_loss {
	uint64_t time;
	uint64_t count;
};

/* One thread. A track may be empty, as for a waker that the filter leaves out. */
struct wm_track {
	int32_t pid;
	int32_t tid;
	const char *name; /* its last */
	WM_VEC(struct wm_kept_sample) samples;
	wm_u64_vec sums; /* beside them, if any stands for several: see wm_track_samples_in */
	WM_VEC(struct wm_kept_op) ops; /* by their ends; each is a sample too */
	struct wm_stretch_list stretches;
	struct wm_stretch_list unfiltered; /* empty without a filter */
	wm_window_vec unknown;             /* when it was alive, in a state that was not recorded */
};

/* Zero-initialised is empty. */
struct wm_timeline {
	struct wm_profile *profile;
	WM_VEC(struct wm_track) tracks; /* a waker's thread is an index here */
	wm_shape_table shapes;
	uint64_t begin; /* of all samples, stretches and signposts; 0 without any */
	uint64_t end;
	struct wm_window chosen;            /* by the filter; see threads_choose_spans */
	WM_VEC(struct wm_kept_loss) losses; /* those whose time is known */
	uint32_t cpu_event;                 /* whose samples stand for CPU time, or WM_NONE */
};

/*
 * Reads all of a profile that has just been opened, and must outlive the timeline. Free the
 * timeline even on failure. profile->states then says whether there were switches and wakers.
 */
int wm_timeline_read(struct wm_profile *profile, struct wm_timeline *timeline,
		     struct wm_error *err);
void wm_timeline_free(struct wm_timeline *timeline);

/* The same for one who reads the items meanwhile. Samples can be added after the end. */
void wm_timeline_begin(struct wm_profile *profile, struct wm_timeline *timeline);
int wm_timeline_end(struct wm_timeline *timeline);
int wm_timeline_add_sample(struct wm_timeline *timeline, int32_t tid, struct wm_kept_sample sample);

/* Finds or adds the waker to which wm_foreign_waker_name gives this name. */
bool wm_timeline_foreign_waker(struct wm_timeline *timeline, const char *name, uint32_t *waker);

/* Fails, without naming the recording, if it has none. */
int wm_timeline_need_switches(const struct wm_timeline *timeline, struct wm_error *err);

/* The track of a signpost that this emitter made at this time. WM_NONE for an emitter of WM_NONE.
 */
uint32_t wm_timeline_thread_of(const struct wm_timeline *timeline, uint32_t emitter, uint64_t time);

/* Visits a track's stretches that overlap the chosen time. */
#define wm_each_chosen_stretch(cursor, timeline, track)                   \
	wm_each_stretch(cursor, &(timeline)->shapes, &(track)->stretches, \
			(timeline)->chosen.begin, (timeline)->chosen.end)

/* Visits all that was recorded of a track: a filter must not change who held a lock. */
#define wm_each_unfiltered_stretch(cursor, timeline, track)                                        \
	wm_each_stretch(cursor, &(timeline)->shapes,                                               \
			(track)->unfiltered.count ? &(track)->unfiltered : &(track)->stretches, 0, \
			UINT64_MAX)

/* The part of a time that is chosen. It may be empty. */
static inline struct wm_window wm_timeline_clip(const struct wm_timeline *timeline, uint64_t begin,
						uint64_t end)
{
	begin = WM_MAX(begin, timeline->chosen.begin);
	return (struct wm_window){ NULL, begin, WM_MAX(begin, WM_MIN(end, timeline->chosen.end)) };
}

/* The stretch that holds this time. Its shape is NULL if there is none. */
struct wm_stretch_cursor wm_timeline_stretch_at(const struct wm_timeline *timeline, uint32_t thread,
						uint64_t time);

static inline bool wm_kept_is_gap(const struct wm_timeline *timeline,
				  const struct wm_kept_sample *sample)
{
	return wm_profile_is_unsampled(timeline->profile, sample->stack);
}

/* How many samples a kept one stands for, unless it is a gap. A line of folded stacks is many. */
static inline uint64_t wm_track_samples_in(const struct wm_track *track,
					   const struct wm_kept_sample *sample)
{
	size_t index = (size_t)(sample - track->samples.items);

	return index < track->sums.count ? WM_MAX(track->sums.items[index], 1) : 1;
}

/* The nanoseconds of CPU time that a sample stands for; 0 unless it is of cpu_event. */
uint64_t wm_timeline_cpu_time(const struct wm_timeline *timeline,
			      const struct wm_kept_sample *sample);

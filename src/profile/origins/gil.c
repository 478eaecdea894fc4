/*
 * Python's GIL changes hands on request: a waiter's wait times out, it asks for the lock, and the
 * holder lets go and waits in turn. That is often over before the asker is asleep again, so nobody
 * is woken. Such a release shows only as a busy thread that begins to wait just after a request.
 */
#include "profile/origins/lock_index.h"

/* From the asker's return to a CPU to the holder's wait. */
#define LONGEST_ANSWER (200 * WM_US)
/* A thread that waits sooner after its last wait has been asking, not holding. */
#define SHORTEST_HOLD (500 * WM_US)

struct moment {
	uint64_t time;
	struct wm_lock *lock;
	uint32_t thread;
};

typedef WM_VEC(struct moment) moment_vec;

static bool find_moments(const struct wm_lock_index *index, const struct wm_timeline *timeline,
			 uint32_t thread, moment_vec *requests, moment_vec *waits)
{
	struct wm_lock *timed_out = NULL;
	uint64_t ran = 0;
	bool fits = true;

	wm_each_unfiltered_stretch(at, timeline, &timeline->tracks.items[thread])
	{
		if (at.shape->state == WM_STATE_RUNNING) {
			if (timed_out)
				fits &= wm_vec_push(
					requests, (struct moment){ at.begin, wm_take(timed_out) });
			ran += at.end - at.begin;
		} else if (at.shape->state == WM_STATE_BLOCKED) {
			struct wm_lock *lock = wm_lock_of(index, &at);
			bool counts = lock && lock->is_gil && lock->releases.count;

			if (counts && ran >= SHORTEST_HOLD)
				fits &= wm_vec_push(waits,
						    (struct moment){ at.begin, lock, thread });
			timed_out =
				counts && !wm_waker_is_thread(at.shape->waker.thread) ? lock : NULL;
			ran = 0;
		}
	}
	return fits;
}

static int earliest_first(const void *left, const void *right)
{
	return WM_COMPARE(((const struct moment *)left)->time,
			  ((const struct moment *)right)->time);
}

static bool answers_a_request(const moment_vec *requests, const struct moment *wait)
{
	for (size_t i = wm_vec_count_up_to(requests, time, wait->time);
	     i-- > 0 && wait->time - requests->items[i].time < LONGEST_ANSWER;)
		if (requests->items[i].lock == wait->lock)
			return true;
	return false;
}

int wm_gil_add_silent_releases(struct wm_lock_index *index, const struct wm_timeline *timeline)
{
	WM_AUTO_VEC moment_vec requests = {};
	WM_AUTO_VEC moment_vec waits = {};
	bool has_gil = false, fits = true;

	wm_vec_each(lock, &index->locks)
		has_gil |= lock->is_gil;
	for (uint32_t thread = 0; has_gil && thread < timeline->tracks.count; thread++)
		fits &= find_moments(index, timeline, thread, &requests, &waits);
	wm_vec_sort(&requests, earliest_first);
	wm_vec_each(wait, &waits)
		if (answers_a_request(&requests, wait))
			fits &= wm_vec_push(&wait->lock->releases,
					    (struct wm_release){ wait->time, wait->thread });
	return fits ? 0 : -ENOMEM;
}

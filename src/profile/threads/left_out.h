/*
 * Under load, the stacks of some short waits stand for others, which are left out. Their weights
 * give an unbiased estimate, but the time that was left out is known exactly. So the estimate only
 * divides that time.
 */
#pragma once

#include "profile/threads/states.h"

/* Of some waits, such as one thread's. Zero-initialised is empty. */
struct wm_left_out {
	double time;
	double claimed; /* by the weights */
};

/* duration is that of the part of the stretch that counts. */
static inline void wm_left_out_add(struct wm_left_out *sums, const struct wm_stretch *wait,
				   double duration)
{
	sums->time += wait->left_out ? duration : 0;
	sums->claimed += duration * wait->others;
}

/* What each claim is to be multiplied by. Too few stacks are not made to stand for everything. */
static inline double wm_left_out_scale(const struct wm_left_out *sums)
{
	enum { MOST = 2 };

	return sums->time < MOST * sums->claimed ? sums->time / sums->claimed : MOST;
}

/* The time whose stack stays unknown. */
static inline double wm_left_out_rest(const struct wm_left_out *sums)
{
	return WM_MAX(sums->time - sums->claimed * wm_left_out_scale(sums), 0.0);
}

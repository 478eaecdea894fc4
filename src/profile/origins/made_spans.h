/* Spans for a program that has none. Each of these replaces the profile's own. */
#pragma once

#include "profile/threads/timeline.h"

#define WM_BUSY_NAME "busy"
#define WM_ELAPSED_NAME "elapsed"

/*
 * One for each time from a thread's waking until it next sleeps, other than for the disk. Their
 * arguments count from 1.
 */
int wm_timeline_make_busy_spans(struct wm_timeline *timeline, struct wm_error *err);
/* One, from the recorded command's start until its last thread ends, or the recording does. */
int wm_timeline_make_elapsed_span(struct wm_timeline *timeline, struct wm_error *err);

/* Whether the recording is of a job that runs to its end, and not of something that waits for work.
 */
bool wm_timeline_is_of_a_job(const struct wm_timeline *timeline);

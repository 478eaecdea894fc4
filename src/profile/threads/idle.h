/* Finds the threads that only wait for work: they hardly run, and block only for signals, events or
 * exits. */
#pragma once

#include "profile/profile.h"

/* Zero-initialised is empty. */
struct wm_idle_finder {
	WM_TABLE(struct wm_thread_time {
		struct wm_thread_time_key {
			uint32_t instance;
			uint32_t stack; /* of a blocked stretch; else WM_NONE */
		} key;
		uint64_t time;
	}) times;
	WM_TABLE(struct wm_thread_use {
		int32_t key; /* tid */
		const char *comm;
		uint64_t awake;
		uint64_t blocked;
		uint64_t waiting_for_work;
	}) threads;
};

void wm_idle_finder_free(struct wm_idle_finder *finder);

int wm_idle_finder_add(struct wm_idle_finder *finder, uint32_t instance,
		       const struct wm_stretch *stretch);
/* Once all is read. Fills in profile->idle_threads. If all threads are idle, none counts as such.
 */
int wm_idle_finder_settle(struct wm_idle_finder *finder, struct wm_profile *profile);
bool wm_idle_finder_has(const struct wm_idle_finder *finder, int32_t tid);

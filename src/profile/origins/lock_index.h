/*
 * The futexes that are locks, and who released each to a waiter, and when. From one release to the
 * next, a lock counts as held by the thread that makes the next. A waiter's own waker would not do:
 * it may have taken the lock just now, ahead of the queue.
 */
#pragma once

#include "profile/origins/wait_kinds.h"
#include "profile/threads/timeline.h"

struct wm_lock {
	struct wm_lock_key {
		uint64_t address; /* 0 for those of the process whose address was not recorded */
		int64_t pid;
	} key;
	const char *variable; /* as the linker names it, or NULL */
	uint64_t offset;      /* in that */
	bool is_gil;          /* its waiters give up every few milliseconds, and wait again */
	WM_VEC(struct wm_release {
		uint64_t time;
		uint32_t thread;
	}) releases; /* in time order */
};

/* Zero-initialised is empty. */
struct wm_lock_index {
	WM_TABLE(struct wm_lock) locks;
	wm_u32_vec by_shape; /* a lock's id plus 1, or 0 */
};

/* Free it even on failure. */
int wm_lock_index_build(struct wm_lock_index *index, const struct wm_timeline *timeline,
			struct wm_wait_kinds *kinds);
void wm_lock_index_free(struct wm_lock_index *index);

/* gil.c: adds the releases that woke nobody to each GIL that has others, in no order. */
int wm_gil_add_silent_releases(struct wm_lock_index *index, const struct wm_timeline *timeline);

/* The lock that a stretch waits for, or NULL. */
static inline struct wm_lock *wm_lock_of(const struct wm_lock_index *index,
					 const struct wm_stretch_cursor *at)
{
	uint32_t lock = index->by_shape.items[(const struct wm_shape *)at->shape - at->shapes];

	return lock ? &index->locks.items[lock - 1] : NULL;
}

/* Whether the end of a wait for this lock is one of its releases. */
static inline bool wm_is_release(const struct wm_lock *lock, const struct wm_stretch *wait)
{
	return lock->key.address && wm_waker_is_thread(wait->waker.thread) &&
	       !wait->waker_is_holder;
}

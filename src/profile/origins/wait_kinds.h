/* What a wait is for, by the functions of the C, C++ and Rust libraries on its stack. */
#pragma once

#include "profile/profile.h"

enum wm_wait_kind {
	WM_WAITS_FOR_OTHER, /* or has no stack */
	WM_WAITS_FOR_LOCK,
	WM_WAITS_FOR_SIGNAL, /* a condition variable, a semaphore or a channel */
	WM_WAITS_FOR_EVENTS, /* poll and its kin */
	WM_WAITS_FOR_EXIT,   /* of a child or a thread */
	WM_WAITS_FOR_TIME,
};

struct wm_wait_site {
	uint32_t user_stack; /* the stack without its kernel frames */
	uint8_t kind;
	uint8_t lock_offset; /* from a lock to the futex in it, unless that is its second word of 64
				bits */
	bool in_second_word;
	bool is_known; /* the rest has been worked out */
};

/* Zero-initialised, with its profile, is ready. */
struct wm_wait_kinds {
	struct wm_profile *profile;
	WM_VEC(struct wm_wait_site) by_stack;
	bool failed; /* for lack of memory */
};

static inline void wm_wait_kinds_free(struct wm_wait_kinds *kinds)
{
	wm_vec_free(&kinds->by_stack);
}

struct wm_wait_site wm_wait_site_of(struct wm_wait_kinds *kinds, uint32_t stack);

/* The library's state for the whole process, all of which it sets up as it loads. */
#pragma once

#include "signpost/protocol.h"

/* The kernel zeroes this in a child, even one that fork's handlers never hear of. */
struct wm_identity {
	uint64_t pid_bits; /* the pid, in the upper half */
	bool cloned;       /* behind libc's back, which still has the parent's thread ids */
};

extern struct wm_process {
	/* This copy's own pointer to the switch. The public one may belong to another copy. */
	const struct wm_signpost_switch *shared;
	struct wm_identity *identity;
	struct wm_pool *pool; /* NULL if there is none; the switch then stays off */
	uint32_t units;
	pid_t recorder;      /* that it was handed to; 0 if that is not known */
	uintptr_t stack_low; /* between these two lies nothing but the first thread's stack */
	uintptr_t stack_top;
} wm_process;

enum wm_purpose { WM_FOR_SIGNPOSTS, WM_FOR_HEAP };

/* Only the first call does anything. The heap's pool is made only if a recorder waits for it. */
void wm_process_load(enum wm_purpose purpose);

/* A recorder's token, 0, or before the library has loaded a word that is neither. */
WM_INLINE uint32_t wm_process_token(void)
{
	return __atomic_load_n(&wm_process.shared->token, __ATOMIC_RELAXED);
}

/* Differs for each recorder, and for each process that shares the pool. */
WM_INLINE uint64_t wm_process_owner(void)
{
	return __atomic_load_n(&wm_process.identity->pid_bits, __ATOMIC_RELAXED) |
	       wm_process_token();
}

/* Whether a system call is safe, for the few things that are better done with one. */
static inline bool wm_process_may_call(void)
{
	return __atomic_load_n(&wm_process.shared->may_call, __ATOMIC_RELAXED);
}

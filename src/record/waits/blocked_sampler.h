/*
 * Takes the stacks of blocked threads from outside, where the kernel gives none at the switch: for
 * an ordinary user, or while switches are too frequent. It learns from SWITCH records who is
 * blocked, and reads SP and PC from /proc and the stack from memory. The thread feels nothing.
 */
#pragma once

#include "record/drain/drain.h"
#include "record/events/sampler.h"
#include "record/languages/readings.h"
#include "record/waits/thread_set.h"

struct wm_blocked_sampler {
	WM_TABLE(struct wm_watched_thread {
		int32_t key; /* tid */
		int32_t pid;
		uint64_t since;            /* its latest switch; 0 if none has been seen */
		bool wanted;               /* it is blocked, and its stack has not been taken */
		bool has_stackless_sample; /* if it is blocked, that has been recorded without a
					      stack */
	}) threads;
	struct wm_thread_set followed; /* empty for whole CPUs and cgroups */
	struct wm_thread_set *asked;   /* by another thread: a look at those, and at these too */
	const struct wm_sampler *sampler;
	uint32_t event;
	uint64_t id;
	bool kernel_has_stacks; /* set by another thread */
	uint64_t last_switch;
	uint64_t spent_until; /* of the time that reading stacks may take */
	uint64_t taken;
	uint64_t refused;
	struct wm_out record;
	struct wm_reading_tools tools;
	uint8_t *stack;
};

/* Adds its event to the sampler. Free it even on failure; zero-initialised may be freed too. */
int wm_blocked_sampler_init(struct wm_blocked_sampler *blocked, struct wm_sampler *sampler);
void wm_blocked_sampler_free(struct wm_blocked_sampler *blocked);

/* Before draining begins, once the sampler has all its threads. */
int wm_blocked_sampler_follow(struct wm_blocked_sampler *blocked);
/* With switches on, from any thread: some may have blocked while none were recorded. */
int wm_blocked_sampler_look_at_all(struct wm_blocked_sampler *blocked);
/* Safe from any thread. */
void wm_blocked_sampler_stand_by(struct wm_blocked_sampler *blocked, bool kernel_has_stacks);

/* Does nothing if it is not open. */
int wm_blocked_sampler_add_source(struct wm_blocked_sampler *blocked,
				  struct wm_record_context *context);

/*
 * Records waits: every switch, and as root the stack at each and who ended it. Without BPF, what
 * that costs grows with the rate of switches, so detail is dropped while they are too frequent.
 */
#pragma once

#include "record/waits/blocked_sampler.h"
#include "record/waits/wakers.h"

#define WM_KERNEL_STACKS (WM_DETAIL_STACKS_AT_SWITCH | WM_DETAIL_WAKERS)

/* A rate that may be exceeded for a moment. */
struct wm_allowance {
	uint64_t cost; /* of one, in nanoseconds of the time that there is */
	uint64_t spent_until;
};

/* Zero-initialised records none. */
struct wm_waits {
	const struct wm_sampler *sampler;
	struct wm_blocked_sampler blocked_sampler;
	struct wm_wakers wakers;
	uint64_t possible; /* WM_DETAIL_* */
	uint64_t detail;

	struct wm_allowance switches;
	struct wm_allowance stacks;
	uint64_t changed_at;
	uint64_t switches_since_change;
	uint64_t look_due; /* for threads that blocked during a gap; 0 if there was none */
	bool ever_reduced;
	bool ever_paused;

	/*
	 * The kernel's stacks of waits and wakers that it lost: by its records, and by its
	 * counters.
	 */
	uint64_t reported_lost;
	uint64_t counted_lost;
	bool loss_unnoted; /* in the recording */
};

/* Adds the events to the sampler. Those that cannot be had only cause a warning. */
void wm_waits_open(struct wm_waits *waits, struct wm_sampler *sampler);
/* Once the sampler has caught up, and has given up what it must. */
void wm_waits_settle(struct wm_waits *waits);
void wm_waits_free(struct wm_waits *waits);

/* Once switches have come on: the target's threads may be blocked already. */
int wm_waits_expect_running(struct wm_waits *waits);

/* The roles of the events that should be on now. */
uint64_t wm_waits_roles(const struct wm_waits *waits);

/* Counts records of an event with this role, written or lost, against the allowances. */
void wm_waits_count(struct wm_waits *waits, enum wm_role role, uint64_t records, uint64_t time);
void wm_waits_count_lost(struct wm_waits *waits, enum wm_role role, uint64_t records);
/* Once the events are off: the kernel reports a loss only with a next record. */
void wm_waits_read_losses(struct wm_waits *waits);
/* Switches events off or on as the rates demand. Returns whether the detail has changed. */
bool wm_waits_adjust(struct wm_waits *waits, uint64_t now);

/* What a sample of one of its events says. 1 if it is worth storing, 0 if not. */
int wm_waits_note_of(struct wm_waits *waits, enum wm_role role, const struct wm_sample *sample,
		     const struct wm_machine *machine, struct wm_wait_note *note);

/* Once draining has stopped: says what is missing, and why. */
void wm_waits_warn(const struct wm_waits *waits, struct wm_warnings *warnings);

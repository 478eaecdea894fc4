/*
 * When to enable inherited events again. A thread that is born just as they are enabled may stay
 * disabled, for the kernel copies its parent's state before it lists the child. The kernel also
 * swaps the events of related threads, so the gap can pass to the parent, and to all its later
 * children.
 */
#pragma once

#include "base/text/units.h"

/* Each try can be missed in the same way: one in three is, by a program that does little but fork.
 */
enum { WM_REENABLINGS = 12 };

/* Zero-initialised has nothing to do. */
struct wm_reenabling {
	uint64_t due;
	uint64_t tries;
};

static inline struct wm_reenabling wm_reenabling_from_now(void)
{
	return (struct wm_reenabling){ wm_now() + 5 * WM_MS };
}

/* Whether to do it now. The pauses grow, to outlast a parent that is kept off the CPU. */
static inline bool wm_reenabling_take(struct wm_reenabling *plan)
{
	if (!plan->due || wm_now() < plan->due)
		return false;
	plan->tries++;
	plan->due = plan->tries < WM_REENABLINGS ? wm_now() + plan->tries * 5 * WM_MS : 0;
	return true;
}

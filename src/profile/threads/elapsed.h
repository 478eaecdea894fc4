/* Off-CPU and wall time as a call tree, for wm_profile_summarise. */
#pragma once

#include "profile/summary.h"

/* Frames that stand for time whose stack is not known, or that say what a thread waited for. */
#define WM_BLOCKED_NAME "[blocked]"
#define WM_RUNNABLE_NAME "[runnable]"
#define WM_NO_STACK_NAME "[stack unknown]"
#define WM_NO_STATE_NAME "[state unknown]"

/* Adds an event to the header for the tree's contexts to refer to, as profile->measured_event. */
int wm_profile_summarise_elapsed(struct wm_profile *profile, struct wm_call_tree *tree,
				 struct wm_error *err);

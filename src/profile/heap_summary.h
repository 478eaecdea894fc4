/* The heap's measures as a call tree, for wm_profile_summarise. */
#pragma once

#include "profile/summary.h"

/* Adds an event as elapsed.h does, and fills in profile->heap_estimate. */
int wm_profile_summarise_heap(struct wm_profile *profile, struct wm_call_tree *tree,
			      struct wm_error *err);

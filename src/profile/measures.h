/* Sums up a profile by the measure that its options name. */
#pragma once

#include "profile/summary.h"

/*
 * Reads the rest of the profile into an empty tree, which borrows its strings. If its options
 * measure anything but CPU time, the tree has that as its only event: see elapsed.h and
 * heap_summary.h.
 */
int wm_profile_summarise(struct wm_profile *profile, unsigned keys, struct wm_call_tree *tree,
			 struct wm_error *err);

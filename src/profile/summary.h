/* From a profile's samples to a call tree: count by stack first, then name each stack once. */
#pragma once

#include "profile/call_tree.h"
#include "profile/profile.h"

/* The context of a sample, by the tree's keys. WM_NONE when memory runs out. */
uint32_t wm_call_tree_context(struct wm_call_tree *tree, const struct wm_item *item);

/* Adds a tally of the profile's stacks to the tree, and finishes it. */
int wm_call_tree_fill(struct wm_call_tree *tree, struct wm_profile *profile,
		      const struct wm_tally *tally);

/* Reads the rest of the profile into an empty tree, which borrows its strings. */
int wm_profile_summarise(struct wm_profile *profile, unsigned keys, struct wm_call_tree *tree,
			 struct wm_error *err);

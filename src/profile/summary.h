/* From a profile's samples to a call tree: count by stack first, then name each stack once. */
#pragma once

#include "profile/call_tree.h"
#include "profile/profile.h"

/* The context of a sample, by the tree's keys. WM_NONE when memory runs out. */
uint32_t wm_call_tree_context(struct wm_call_tree *tree, const struct wm_item *item);
/* The same for any key, less what the tree's keys leave out. */
uint32_t wm_call_tree_context_of(struct wm_call_tree *tree, struct wm_context_key key);

struct wm_placement {
	uint32_t context;
	uint32_t stack;
	uint32_t node; /* the result; for the empty stack, the context's own */
};

/* Finds or adds the nodes for stacks of the profile, in a tree that is not finished yet. */
int wm_call_tree_locate(struct wm_call_tree *tree, struct wm_profile *profile,
			struct wm_placement *places, size_t count);

/* Reads the rest of the profile into a tally. Of the tree it fills in only the contexts. */
int wm_profile_tally(struct wm_profile *profile, struct wm_call_tree *tree, struct wm_tally *tally,
		     struct wm_error *err);

/* Finds or adds the node for each cell of a tally of the profile's stacks. Cells may share one. */
int wm_call_tree_find_leaves(struct wm_call_tree *tree, struct wm_profile *profile,
			     const struct wm_tally *tally, wm_leaf_vec *leaves);
/* Adds such a tally to the tree, and finishes it. */
int wm_call_tree_fill(struct wm_call_tree *tree, struct wm_profile *profile,
		      const struct wm_tally *tally);

/*
 * For views that show one event, since weights of different events do not add up: of those that
 * have samples in the tree, CPU time or else the first, with a warning. WM_NONE if none has.
 */
uint32_t wm_profile_main_event(const struct wm_profile *profile, const struct wm_call_tree *tree);

/* The same choice without a tree: offer the events that have samples, then settle. */
struct wm_event_choice {
	uint32_t event;
	bool offered;
	bool several;
};

void wm_event_choice_offer(struct wm_event_choice *choice, const struct wm_profile *profile,
			   uint32_t event);
uint32_t wm_event_choice_settle(const struct wm_event_choice *choice,
				const struct wm_profile *profile);

/*
 * Interned stacks. They form a tree: a stack is its innermost location and the stack of its caller,
 * which has a lower id. So a stack costs one node, however deep it is.
 */
#pragma once

#include "base/tree.h"
#include "perfdata/payload/unsampled.h"
#include "profile/chain_cache.h"
#include "tracker/chain.h"

enum { WM_EMPTY_STACK };

struct wm_stack_key {
	uint32_t caller;
	uint32_t location;
};

enum { WM_RECENT_STACKS = 64, WM_PLAIN_CALL_BITS = 10 };

struct wm_stacks {
	struct wm_tree all; /* its labels are locations */
	/*
	 * A thread's next stack mostly shares its outer frames with its last, and skips their
	 * look-up.
	 */
	struct wm_recent_stack {
		uint64_t view;
		uint32_t root;
		WM_VEC(struct wm_recent_frame {
			uint64_t address;
			uint32_t how;
			uint32_t stack;
		}) frames; /* outermost first */
	} recent[WM_RECENT_STACKS];
	struct wm_chain_cache *chains;
	struct wm_chain_key last_chain; /* that was sought */
	/* Some pairs of locations, the caller's in the upper half, whose calls have no path. */
	uint64_t plain_calls[1 << WM_PLAIN_CALL_BITS];
};

int wm_stacks_init(struct wm_stacks *stacks);
void wm_stacks_free(struct wm_stacks *stacks);

/* These give WM_NONE when memory runs out. */
uint32_t wm_stacks_push(struct wm_stacks *stacks, uint32_t caller, uint32_t location);
/* The stack of a sample with this chain. Its innermost location is always the sample's own ip. */
uint32_t wm_stacks_of_sample(struct wm_stacks *stacks, struct wm_locations *locations,
			     const struct wm_view *view, const struct wm_record *record,
			     const struct wm_chain *chain);
/* The stack that stands for CPU time that was not sampled. */
uint32_t wm_stacks_unsampled(struct wm_stacks *stacks, struct wm_locations *locations,
			     enum wm_unsampled_kind kind);

static inline struct wm_stack_key wm_stack_top(const struct wm_stacks *stacks, uint32_t stack)
{
	struct wm_edge edge = stacks->all.items[stack];

	return (struct wm_stack_key){ edge.parent, edge.label };
}

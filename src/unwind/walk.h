/* One stack while it is being unwound: what the parts of the unwinder share. */
#pragma once

#include "unwind/rules.h"

struct wm_frame {
	uint64_t pc, sp, fp;
	bool exact; /* pc is not a return address */
	bool fp_known;
	bool sp_vague; /* only a lower bound, as after a frame record on arm64 */
};

enum { WM_OUTER_SLOTS = 61, WM_MAX_OUTER_FRAMES = 2 };

/* The callers of a place in the C library's start code, which are the same for as long as it runs.
 */
struct wm_outer_frames {
	uint64_t address;
	uint64_t callers[WM_MAX_OUTER_FRAMES];
	size_t count;
};

struct wm_walk {
	const struct wm_isa *isa;
	struct wm_rules *rules;
	struct wm_outer_frames *outer; /* by address, modulo WM_OUTER_SLOTS */
	struct wm_stack stack;
	struct wm_frame frame;
	struct wm_rule rule;           /* frame's */
	uint16_t callee_flags;         /* of the rule before it */
	struct wm_registers registers; /* the others, as far as known */
	bool thorough;                 /* restore them all, in every frame */
	bool doubtful;                 /* a frame may have been missed */
	uint64_t *addresses;
	size_t count;
};

static inline struct wm_frame wm_walk_frame_from_registers(const struct wm_walk *walk, bool exact)
{
	const struct wm_registers *registers = &walk->registers;

	return (struct wm_frame){ .pc = registers->values[WM_PC],
				  .sp = registers->values[walk->isa->sp],
				  .fp = registers->values[walk->isa->fp],
				  .fp_known = registers->known & WM_BIT(walk->isa->fp),
				  .exact = exact };
}

/* Whether a frame's FP points at its caller's FP and its return address. */
bool wm_rule_keeps_record(const struct wm_isa *isa, struct wm_rule rule);

/* Adds frame and its callers to addresses, as far as the copy goes. */
enum wm_outcome wm_walk_run(struct wm_walk *walk);

/* step.c: moves frame to its caller, or leaves it as it was. */
enum wm_outcome wm_walk_step(struct wm_walk *walk);

/* recover.c: the CFA of a frame that counts from FP, where FP was not sampled. */
bool wm_walk_recover_cfa(struct wm_walk *walk, uint64_t *cfa);

/*
 * chain.c: goes on from frame by the kernel's walk of frame pointers, which began with first_fp.
 * Returns true if that reaches the root.
 */
bool wm_walk_follow_chain(struct wm_walk *walk, const struct wm_snapshot *snapshot,
			  uint64_t first_fp);

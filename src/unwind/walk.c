#include "unwind/walk.h"

/*
 * The hot loop: passes callers whose compact rules are cached and need nothing but the copy. It
 * stops before a frame with anything unusual, and leaves that to wm_walk_step.
 */
static void pass_plain_frames(struct wm_walk *walk)
{
	const struct wm_stack_memory stack = walk->stack;
	const uint64_t tag = wm_rules_tag(walk->rules, false), mask = walk->isa->address_mask;
	uint64_t pc = walk->frame.pc, sp = walk->frame.sp, fp = walk->frame.fp;
	uint64_t *out = walk->addresses + walk->count, *const end = walk->addresses + WM_MAX_FRAMES;
	struct wm_rules *rules = walk->rules;
	uint16_t flags = walk->callee_flags;

	while (out < end) {
		const struct wm_cached_rule *slot = wm_rules_slot(rules, pc, tag);
		const struct wm_rule *rule = &slot->rule;
		uint64_t cfa = (rule->kind == WM_RULE_FP ? fp : sp) + (uint64_t)rule->cfa_offset;
		uint64_t caller_pc, caller_fp;

		/* Without a saved FP this reads the word at the CFA, which saves a branch. */
		if (wm_unlikely(
			    slot->address != pc || slot->tag != tag ||
			    !(rule->flags & WM_RULE_PLAIN) || cfa <= sp ||
			    !wm_stack_read(&stack, cfa + (uint64_t)rule->ra_offset, &caller_pc) ||
			    !wm_stack_read(&stack, cfa + (uint64_t)rule->fp_offset, &caller_fp) ||
			    !caller_pc))
			break;
		*out++ = pc;
		pc = caller_pc & mask;
		sp = cfa;
		fp = rule->fp_offset ? caller_fp : fp;
		flags = rule->flags;
	}
	if (pc != walk->frame.pc || sp != walk->frame.sp)
		walk->registers.known = 0;
	walk->frame = (struct wm_walk_frame){ .pc = pc, .sp = sp, .fp = fp, .fp_known = true };
	walk->callee_flags = flags;
	walk->count = (size_t)(out - walk->addresses);
}

enum wm_outcome wm_walk_run(struct wm_walk *walk)
{
	const struct wm_walk_frame *frame = &walk->frame;
	enum wm_outcome outcome;

	do {
		if (!frame->exact && frame->fp_known && !frame->sp_vague && !walk->thorough &&
		    !walk->guide)
			pass_plain_frames(walk);
		walk->rule = wm_rules_find(walk->rules, frame->pc, frame->exact);
		if (walk->count == WM_MAX_FRAMES ||
		    (walk->count && walk->rule.kind == WM_RULE_UNMAPPED))
			return WM_FAILED;
		bool add_one = walk->count && (frame->exact || walk->rule.flags & WM_RULE_PLANTED);

		walk->addresses[walk->count++] = frame->pc + add_one;
		outcome = walk->rule.kind == WM_RULE_UNMAPPED ? WM_FAILED : wm_walk_step(walk);
	} while (outcome == WM_STEPPED);
	return outcome;
}

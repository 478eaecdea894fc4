#include "unwind/unwind.h"

#include "unwind/walk.h"

struct wm_unwinder {
	struct wm_rules rules;
	uint64_t addresses[WM_MAX_FRAMES];
};

int wm_unwinder_create(struct wm_unwinder **unwinder)
{
	*unwinder = calloc(1, sizeof(**unwinder));
	return *unwinder ? 0 : -ENOMEM;
}

void wm_unwinder_free(struct wm_unwinder *unwinder)
{
	if (unwinder)
		wm_rules_free(&unwinder->rules);
	free(unwinder);
}

static const struct wm_isa *isa_of(enum wm_arch arch)
{
	return arch == WM_ARCH_X86_64  ? &wm_isa_x86_64
	       : arch == WM_ARCH_ARM64 ? &wm_isa_arm64
				       : NULL;
}

uint64_t wm_unwind_regs_mask(enum wm_arch arch)
{
	const struct wm_isa *isa = isa_of(arch);

	return isa ? isa->sampled : 0;
}

const char *wm_register_name(enum wm_arch arch, unsigned perf_index)
{
	const struct wm_isa *isa = isa_of(arch);

	return isa && perf_index < isa->register_count ? isa->registers[perf_index].name : NULL;
}

/* Puts the walk at the sampled frame. False if SP or PC is missing. */
static bool start(struct wm_walk *walk, const struct wm_snapshot *snapshot)
{
	const struct wm_isa *isa = walk->isa;
	const uint8_t *next = snapshot->regs;
	uint64_t *values = walk->registers.values, known = 0;

	for (uint64_t left = snapshot->regs_mask & (WM_BIT(isa->register_count) - 1); left;
	     left &= left - 1, next += sizeof(uint64_t)) {
		uint8_t number = isa->registers[__builtin_ctzll(left)].number;

		if (number != WM_NO_REGISTER) {
			memcpy(&values[number], next, sizeof(uint64_t));
			known |= WM_BIT(number);
		}
	}
	walk->registers.known = known;
	walk->frame = wm_walk_frame_from_registers(walk, true);
	walk->stack = (struct wm_stack){ snapshot->stack.data, walk->frame.sp,
					 WM_MAX(snapshot->stack.size, (size_t)7) - 7 };
	walk->count = 0;
	return known & WM_BIT(WM_PC) && known & WM_BIT(isa->sp);
}

/*
 * The hot loop: passes callers whose compact rules are cached and need nothing but the copy. It
 * stops before a frame with anything unusual, and leaves that to wm_walk_step.
 */
static void pass_plain_frames(struct wm_walk *walk)
{
	const struct wm_stack stack = walk->stack;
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
	walk->frame = (struct wm_frame){ .pc = pc, .sp = sp, .fp = fp, .fp_known = true };
	walk->callee_flags = flags;
	walk->count = (size_t)(out - walk->addresses);
}

static enum wm_outcome walk_copy(struct wm_walk *walk)
{
	const struct wm_frame *frame = &walk->frame;
	enum wm_outcome outcome;

	do {
		if (!frame->exact && frame->fp_known && !frame->sp_vague && !walk->thorough)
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

int wm_unwind(struct wm_unwinder *unwinder, const struct wm_snapshot *snapshot,
	      const struct wm_code_map *map, struct wm_unwound *result)
{
	struct wm_rules *rules = &unwinder->rules;
	struct wm_walk walk = { .isa = isa_of(snapshot->arch),
				.rules = rules,
				.addresses = unwinder->addresses };

	*result = (struct wm_unwound){ .addresses = walk.addresses, .end = WM_UNWIND_STUCK };
	if (!walk.isa || !start(&walk, snapshot))
		return 0;
	rules->isa = walk.isa;
	rules->map = map;
	rules->stacks++;
	rules->out_of_memory = false;
	const struct wm_frame first = walk.frame;
	enum wm_outcome outcome = walk_copy(&walk);

	/* Few frames need more than SP and FP, so the others are restored only at a second try. */
	if (outcome == WM_NEEDS_REGISTER) {
		walk.thorough = start(&walk, snapshot);
		outcome = walk_copy(&walk);
	}
	bool whole = outcome == WM_AT_ROOT ||
		     (first.fp_known && wm_walk_follow_chain(&walk, snapshot, first.fp));

	result->count = walk.count;
	result->sp = first.sp;
	result->copy_short = outcome == WM_NEEDS_STACK;
	if (whole && !walk.doubtful)
		result->end = WM_UNWIND_ROOT;
	else if (result->copy_short)
		result->end = WM_UNWIND_STACK_ENDED;
	return rules->out_of_memory ? -ENOMEM : 0;
}

/* One step from a frame to its caller, by any kind of rule. */
#include "unwind/walk.h"

enum {
	RED_ZONE_SEARCH = WM_KIB(4),
	MAX_ADAPTER_SIZE = WM_KIB(4),
	MAX_REALIGNED_FRAME = WM_KIB(1024),
	ROOT_MARGIN = 512,
	LARGEST_FRAME = WM_KIB(128), /* a CFA that is farther off is on another stack */
	SAVED_REGISTERS_SIZE = 256,
};

bool wm_rule_keeps_record(const struct wm_isa *isa, struct wm_rule rule)
{
	if (rule.kind == WM_RULE_RECORD)
		return true;
	if (!rule.fp_offset || rule.ra_offset != rule.fp_offset + isa->word_size)
		return false;
	if (rule.kind == WM_RULE_FP)
		return rule.cfa_offset == -rule.fp_offset;
	/* On x86-64, code that pushes RBP first may as well keep data in it. */
	return rule.kind == WM_RULE_SP && (isa->has_link_register || rule.flags & WM_RULE_SETS_FP);
}

static enum wm_outcome read_slot(const struct wm_walk *walk, uint64_t address, uint64_t *word)
{
	if (wm_stack_read(&walk->stack, address, word))
		return WM_STEPPED;
	return address >= walk->stack.start ? WM_NEEDS_STACK : WM_FAILED;
}

static enum wm_outcome find_cfa(struct wm_walk *walk, struct wm_rule rule, uint64_t *cfa)
{
	const struct wm_walk_frame *frame = &walk->frame;

	if (rule.kind == WM_RULE_SP && !frame->sp_vague)
		*cfa = frame->sp + (uint64_t)rule.cfa_offset;
	else if (!frame->fp_known)
		return wm_walk_recover_cfa(walk, cfa) ? WM_STEPPED : WM_FAILED;
	else if (rule.kind == WM_RULE_FP)
		*cfa = frame->fp + (uint64_t)rule.cfa_offset;
	else if (wm_rule_keeps_record(walk->isa, rule))
		*cfa = frame->fp - (uint64_t)rule.fp_offset;
	else
		return WM_FAILED;
	return WM_STEPPED;
}

static enum wm_outcome by_offsets(struct wm_walk *walk, struct wm_rule rule,
				  struct wm_walk_frame *caller)
{
	const struct wm_walk_frame *frame = &walk->frame;
	const struct wm_isa *isa = walk->isa;
	uint64_t cfa;
	enum wm_outcome outcome = find_cfa(walk, rule, &cfa);

	if (outcome)
		return outcome;
	*caller = (struct wm_walk_frame){ .sp = cfa, .fp = frame->fp, .fp_known = frame->fp_known };
	if (cfa < frame->sp + (rule.ra_offset != 0))
		return WM_FAILED;
	if (rule.ra_offset)
		outcome = read_slot(walk, cfa + (uint64_t)rule.ra_offset, &caller->pc);
	else if (frame->exact && walk->registers.known & WM_BIT(isa->ra))
		caller->pc = walk->registers.values[isa->ra];
	else
		outcome = WM_FAILED;
	caller->pc &= isa->address_mask;

	/* An epilogue that has popped FP leaves its rule pointing below SP. */
	uint64_t slot = cfa + (uint64_t)rule.fp_offset;

	if (rule.fp_offset && (slot >= frame->sp || !frame->exact))
		caller->fp_known = wm_stack_read(&walk->stack, slot, &caller->fp);
	return outcome;
}

/* Assembly that realigns its stack keeps the old SP in a register, or in the new frame. */
static enum wm_outcome by_old_sp(struct wm_walk *walk, struct wm_rule rule,
				 struct wm_walk_frame *caller)
{
	uint64_t sp = walk->frame.sp, base;

	if (rule.kind == WM_RULE_SAVED_SP) {
		enum wm_outcome outcome = read_slot(walk, sp + (uint64_t)rule.base, &base);

		if (outcome)
			return outcome;
	} else if (walk->registers.known & WM_BIT(rule.base)) {
		base = walk->registers.values[rule.base];
	} else {
		return walk->thorough ? WM_FAILED : WM_NEEDS_REGISTER;
	}
	uint64_t size = base + (uint64_t)rule.cfa_offset - sp;

	if (size > MAX_REALIGNED_FRAME)
		return WM_FAILED;
	return by_offsets(
		walk,
		(struct wm_rule){
			(int32_t)size, rule.fp_offset, { -walk->isa->word_size }, WM_RULE_SP },
		caller);
}

/*
 * HotSpot's interpreter puts its arguments and locals between a compiled caller's frame and the
 * return address. It keeps that caller's SP just below its own frame record.
 */
static void skip_adapter(struct wm_walk *walk, struct wm_walk_frame *caller)
{
	uint64_t sp;

	if (wm_stack_read(&walk->stack, walk->frame.fp - 8, &sp) && sp % 16 == 0 &&
	    sp - caller->sp < MAX_ADAPTER_SIZE &&
	    wm_rules_find(walk->rules, caller->pc, false).flags & WM_RULE_GENERATED)
		caller->sp = sp;
}

static bool is_on_other_stack(const struct wm_walk *walk, uint64_t address)
{
	return !wm_stack_holds(&walk->stack, address) && wm_stack_holds(&walk->other, address);
}

static void switch_stacks(struct wm_walk *walk)
{
	struct wm_stack_memory left = walk->stack;

	walk->stack = walk->other;
	walk->other = left;
	walk->goroutine_pc = 0;
}

/* A runtime that changes to the system stack, as to call C, leaves FP on its own. */
static enum wm_outcome by_record_on_other_stack(struct wm_walk *walk, struct wm_walk_frame *caller)
{
	uint64_t fp = walk->frame.fp, word = walk->isa->word_size;

	*caller = (struct wm_walk_frame){ .sp = fp + 2 * word,
					  .fp_known = true,
					  .sp_vague = walk->isa->has_link_register };
	if (!wm_stack_read(&walk->other, fp, &caller->fp) ||
	    !wm_stack_read(&walk->other, fp + word, &caller->pc))
		return WM_NEEDS_STACK;
	caller->pc &= walk->isa->address_mask;
	return WM_STEPPED;
}

/* Go's scheduler works for no goroutine, whichever one it was entered from. */
static bool is_in_go_scheduler(struct wm_walk *walk)
{
	for (size_t i = 0; i < walk->count; i++)
		if (wm_rules_find(walk->rules, walk->addresses[i], i == 0).flags &
		    WM_RULE_GO_SCHEDULES)
			return true;
	return false;
}

static enum wm_outcome by_record(struct wm_walk *walk, struct wm_walk_frame *caller)
{
	const int32_t word = walk->isa->word_size;
	const struct wm_rule record = { 2 * word, -2 * word, { -word }, WM_RULE_FP };
	const struct wm_walk_frame *frame = &walk->frame;
	bool in_go = walk->rule.flags & WM_RULE_NO_FP_IS_ROOT;

	/* On 32-bit x86, Go keeps no frame pointers. */
	if (in_go && walk->isa == &wm_isa_i386)
		return is_in_go_scheduler(walk) ? WM_AT_ROOT : WM_FAILED;
	if (frame->fp_known && !frame->fp && in_go)
		return WM_AT_ROOT;
	if (!frame->fp_known || frame->fp % (uint64_t)word)
		return WM_FAILED;
	bool leaves_go_stack = in_go && !wm_stack_holds(&walk->stack, frame->fp);

	if (leaves_go_stack && is_in_go_scheduler(walk))
		return WM_AT_ROOT;
	if (is_on_other_stack(walk, frame->fp))
		return by_record_on_other_stack(walk, caller);
	if (leaves_go_stack) {
		walk->wanted = frame->fp;
		return WM_NEEDS_STACK;
	}
	enum wm_outcome outcome = by_offsets(walk, record, caller);

	caller->sp_vague = walk->isa->has_link_register;
	if (!outcome && walk->rule.flags & WM_RULE_GENERATED)
		skip_adapter(walk, caller);
	return outcome;
}

static enum wm_outcome checked(struct wm_walk *walk, enum wm_outcome outcome,
			       const struct wm_walk_frame *caller)
{
	return outcome || wm_rules_is_return_address(walk->rules, caller->pc) ? outcome : WM_FAILED;
}

/*
 * Two shapes of generated code on x86-64 show on the stack alone: a prologue that has just pushed
 * FP, and CPython's trampoline, which only aligns SP and calls the interpreter again.
 */
static bool by_look_of_stack(struct wm_walk *walk, struct wm_walk_frame *caller)
{
	const struct wm_walk_frame *frame = &walk->frame;
	struct wm_rule rule = { frame->sp % 16 ? 8 : 16, 0, { -8 }, WM_RULE_SP };
	uint64_t top;

	if (walk->isa != &wm_isa_x86_64 || (frame->fp_known && frame->fp == frame->sp))
		return false;
	if (frame->exact && frame->fp_known && wm_stack_read(&walk->stack, frame->sp, &top) &&
	    top == frame->fp) {
		rule.cfa_offset = 16;
		return !checked(walk, by_offsets(walk, rule, caller), caller);
	}
	return (frame->exact || walk->callee_flags & WM_RULE_PYTHON) &&
	       !checked(walk, by_offsets(walk, rule, caller), caller) &&
	       wm_rules_find(walk->rules, caller->pc, false).flags & WM_RULE_PYTHON;
}

/* Whether clone has just returned in the new thread, given that no caller can be found. */
static bool is_new_thread(const struct wm_walk *walk)
{
	uint8_t result = walk->isa->result;

	return walk->rule.flags & WM_RULE_AFTER_SYSCALL && walk->registers.known & WM_BIT(result) &&
	       !walk->registers.values[result];
}

static enum wm_outcome by_instructions(struct wm_walk *walk, struct wm_rule rule,
				       struct wm_walk_frame *caller)
{
	switch (rule.kind) {
	case WM_RULE_SP:
	case WM_RULE_FP:
		return checked(walk, by_offsets(walk, rule, caller), caller);
	case WM_RULE_REGISTER:
	case WM_RULE_SAVED_SP:
		return checked(walk, by_old_sp(walk, rule, caller), caller);
	default:
		return WM_FAILED;
	}
}

static enum wm_outcome by_guess(struct wm_walk *walk, struct wm_walk_frame *caller)
{
	struct wm_rule rule = walk->rule;
	enum wm_outcome outcome = by_instructions(walk, rule, caller);

	/* A stack that has yet to be touched is not copied at all. */
	if (outcome && (outcome == WM_FAILED || !walk->stack.reach) && is_new_thread(walk))
		return WM_AT_ROOT;
	if (rule.flags & WM_RULE_GENERATED && !outcome)
		wm_jit_fp_note(walk, caller);
	if (outcome != WM_FAILED)
		return outcome;
	if (rule.flags & WM_RULE_UNSEEN) {
		/* Nothing says that a file which cannot be read keeps frame pointers. */
		if (rule.flags & WM_RULE_GENERATED && by_look_of_stack(walk, caller))
			return WM_STEPPED;
		walk->doubtful |= !(rule.flags & WM_RULE_GENERATED) || wm_jit_fp_omit_fp(walk);
	}
	outcome = checked(walk, by_record(walk, caller), caller);
	if (outcome && rule.flags & WM_RULE_GENERATED && wm_walk_in_php_frame(walk, &rule))
		return by_instructions(walk, rule, caller);
	return outcome;
}

/* Go's morestack starts afresh on the system stack, and leaves its caller in the goroutine. */
static enum wm_outcome by_goroutine(struct wm_walk *walk, struct wm_walk_frame *caller)
{
	if (walk->frame.exact)
		return by_instructions(walk, walk->rule, caller);
	if (is_in_go_scheduler(walk)) /* it is also how goroutines are preempted */
		return WM_AT_ROOT;
	*caller = (struct wm_walk_frame){ .pc = walk->goroutine_pc, .sp = walk->other.start };
	return checked(walk, walk->goroutine_pc ? WM_STEPPED : WM_FAILED, caller);
}

/* The interrupted frame may be on another stack, so SP need not rise. */
static enum wm_outcome by_signal_frame(struct wm_walk *walk, struct wm_walk_frame *caller)
{
	const struct wm_isa *isa = walk->isa;
	uint64_t start = walk->frame.sp;
	size_t size = 0;

	if (walk->frame.sp_vague || start < walk->stack.start)
		return WM_FAILED;
	walk->registers.known = 0;
	for (size_t i = 0; i < isa->register_count; i++) {
		const struct wm_perf_register *reg = &isa->registers[i];

		if (reg->number == WM_NO_REGISTER)
			continue;
		enum wm_outcome outcome = read_slot(walk, start + reg->signal_offset,
						    &walk->registers.values[reg->number]);

		if (outcome)
			return outcome;
		walk->registers.known |= WM_BIT(reg->number);
		size = WM_MAX(size, reg->signal_offset + sizeof(uint64_t));
	}
	*caller = wm_walk_frame_from_registers(walk, true);
	if (walk->interruption && caller->sp - walk->stack.start >= walk->stack.reach)
		*walk->interruption =
			(struct wm_interruption){ start, size, walk->count, walk->registers };
	return WM_STEPPED;
}

static enum wm_outcome by_program(struct wm_walk *walk, const struct wm_program *program,
				  struct wm_walk_frame *caller)
{
	const struct wm_isa *isa = walk->isa;
	const struct wm_walk_frame *frame = &walk->frame;
	struct wm_registers callee = walk->registers;

	callee.values[WM_PC] = frame->pc;
	callee.values[isa->sp] = frame->sp;
	callee.values[isa->fp] = frame->fp;
	callee.known &= ~(WM_BIT(isa->sp) | WM_BIT(isa->fp));
	callee.known |= WM_BIT(WM_PC) | (frame->sp_vague ? 0 : WM_BIT(isa->sp)) |
			(frame->fp_known ? WM_BIT(isa->fp) : 0);
	walk->registers.values[isa->sp] = frame->sp;
	enum wm_outcome outcome =
		wm_program_run(program, isa, &walk->stack, &walk->other, &callee, &walk->registers);
	uint64_t cfa = walk->registers.values[isa->sp];

	if (outcome) {
		if (cfa - frame->sp > LARGEST_FRAME)
			walk->wanted = cfa - SAVED_REGISTERS_SIZE;
		walk->registers = callee;
		return outcome;
	}
	*caller = wm_walk_frame_from_registers(walk, wm_program_is_signal(program));
	return caller->exact || caller->sp >= frame->sp + !frame->exact ||
			       is_on_other_stack(walk, cfa)
		       ? WM_STEPPED
		       : WM_FAILED;
}

/*
 * OpenSSL's hashes keep their old SP just below SP. They have another copy in the frame, and
 * hardly anything else on a stack points at a return address.
 */
static enum wm_outcome by_program_with_red_zone(struct wm_walk *walk,
						const struct wm_program *program,
						struct wm_walk_frame *caller)
{
	const struct wm_registers registers = walk->registers;
	struct wm_stack_memory *stack = &walk->stack;
	enum wm_outcome outcome = WM_FAILED;

	for (uint64_t at = stack->start; outcome && at - stack->start < RED_ZONE_SEARCH &&
					 wm_stack_read(stack, at, &stack->red_zone);
	     at += 8) {
		if (stack->red_zone - at > RED_ZONE_SEARCH)
			continue;
		walk->registers = registers;
		outcome = checked(walk, by_program(walk, program, caller), caller) ? WM_FAILED
										   : WM_STEPPED;
	}
	stack->red_zone = 0;
	return outcome;
}

/*
 * Tables are exact at calls, which exceptions need. Between them they can miss a move of SP, as
 * clang's do in some epilogues and those of assembly anywhere.
 */
static enum wm_outcome by_table(struct wm_walk *walk, struct wm_walk_frame *caller)
{
	enum wm_outcome outcome = by_offsets(walk, walk->rule, caller);
	struct wm_walk_frame other;

	if (!outcome && walk->frame.exact && !wm_rules_is_return_address(walk->rules, caller->pc) &&
	    !by_instructions(walk, wm_rules_infer(walk->rules, walk->frame.pc), &other))
		*caller = other;
	return outcome;
}

static enum wm_outcome find_caller(struct wm_walk *walk, struct wm_walk_frame *caller)
{
	struct wm_rule rule = walk->rule;
	enum wm_outcome outcome;

	if (walk->guide && walk->guide->step(walk->guide->context, walk, caller, &outcome)) {
		walk->registers.known = 0;
		return outcome;
	}
	if (rule.kind == WM_RULE_ROOT)
		return WM_AT_ROOT;
	if (rule.kind == WM_RULE_SIGNAL)
		return by_signal_frame(walk, caller);
	if (rule.kind == WM_RULE_PROGRAM || (walk->thorough && !(rule.flags & WM_RULE_GUESSED))) {
		bool exact = walk->frame.exact || rule.flags & WM_RULE_PLANTED;
		const struct wm_program *program =
			wm_rules_program(walk->rules, walk->frame.pc, exact);

		outcome = program ? by_program(walk, program, caller) : WM_FAILED;
		if (outcome == WM_NEEDS_RED_ZONE)
			outcome = by_program_with_red_zone(walk, program, caller);
		if (!outcome || rule.kind == WM_RULE_PROGRAM)
			return outcome;
	}
	if (rule.flags & WM_RULE_GO_GROWS)
		outcome = by_goroutine(walk, caller);
	else if (rule.flags & WM_RULE_GUESSED)
		outcome = by_guess(walk, caller);
	else if (rule.kind == WM_RULE_RECORD)
		outcome = by_record(walk, caller);
	else
		outcome = by_table(walk, caller);
	/* Nothing says where the others were saved. For scratch registers, see wm_program_run. */
	walk->registers.known &=
		walk->thorough ? ~(walk->isa->preserved | WM_BIT(walk->isa->ra)) : 0;
	return outcome;
}

/* Whether a word just above sp was left by a call, so that the stack does not start there. */
static bool has_frames_above(struct wm_walk *walk, uint64_t sp)
{
	uint64_t word;

	for (uint64_t at = sp; at - sp < ROOT_MARGIN && wm_stack_read(&walk->stack, at, &word);
	     at += walk->isa->word_size) {
		word &= walk->isa->address_mask;
		if (word && wm_rules_is_return_address(walk->rules, word) &&
		    wm_rules_find(walk->rules, word, false).flags & WM_RULE_AFTER_CALL)
			return true;
	}
	return false;
}

/* Given a return address of 0. Some fibers start with one, but a wrong table finds zeros too. */
static bool is_first_frame(struct wm_walk *walk, uint64_t cfa)
{
	bool is_bare_leaf = walk->frame.exact && walk->rule.cfa_offset == walk->isa->word_size;

	return !is_bare_leaf && !has_frames_above(walk, cfa);
}

enum wm_outcome wm_walk_step(struct wm_walk *walk)
{
	struct wm_walk_frame caller = {};

	walk->wanted = 0;
	enum wm_outcome outcome = find_caller(walk, &caller);

	if (outcome)
		return outcome;
	if (!caller.pc && !caller.exact)
		return is_first_frame(walk, caller.sp) ? WM_AT_ROOT : WM_FAILED;
	if (is_on_other_stack(walk, caller.sp))
		switch_stacks(walk);
	walk->frame = caller;
	walk->callee_flags = walk->rule.flags;
	return WM_STEPPED;
}

#include "language/hotspot/hotspot.h"

/* Code and methods are freed only by a collection after their last use, and reused later still. */
#define TRUST (50 * WM_MS)

enum { MOST_KNOWN = 1 << 19, WORD = 8 };
/* Below an interpreted frame's FP. */
enum { CALLER_SP = WORD, METHOD = 3 * WORD, BYTECODE = 8 * WORD };
/* By DWARF's numbers. R13 has the bytecode, or while a method is being entered, the caller's SP.
 * RBX then has the method. */
enum { RAX = 0, RBX = 3, R13 = 13 };

static struct wm_jvm jvm_of(const struct wm_vm *vm)
{
	return (struct wm_jvm){ vm->memory, &((struct wm_hotspot *)vm->state)->layout, vm->frames };
}

static int open_hotspot(struct wm_vm *vm, struct wm_error *err)
{
	WM_AUTO_FREE struct wm_hotspot *hotspot = calloc(1, sizeof(*hotspot));
	int rc = hotspot ? wm_hotspot_layout_read(vm, &hotspot->layout, err) : -ENOMEM;

	if (rc < 0)
		return rc;
	hotspot->lowest_code = wm_memory_word(vm->memory, hotspot->layout.lowest_code);
	hotspot->highest_code = wm_memory_word(vm->memory, hotspot->layout.highest_code);
	vm->state = wm_take(hotspot);
	return 0;
}

static void close_hotspot(struct wm_vm *vm)
{
	struct wm_hotspot *hotspot = vm->state;

	wm_table_free(&hotspot->sites);
	wm_table_free(&hotspot->bytecodes);
	free(wm_take(vm->state));
}

static bool is_in_code_cache(const struct wm_vm *vm, uint64_t address)
{
	const struct wm_hotspot *hotspot = vm->state;

	return address >= hotspot->lowest_code && address < hotspot->highest_code;
}

static struct wm_hotspot_site site_at(struct wm_vm *vm, uint64_t pc, bool exact)
{
	struct wm_hotspot *hotspot = vm->state;
	uint64_t key = pc << 1 | exact, now = vm->memory->since;

	if (hotspot->sites.count >= MOST_KNOWN)
		wm_table_free(&hotspot->sites);

	struct wm_known_site *known =
		is_in_code_cache(vm, pc) ? wm_table_put(&hotspot->sites, &key) : NULL;

	if (!known || now < known->trusted_until)
		return known ? known->site : (struct wm_hotspot_site){};
	/* Code that can no longer be read is of a process that has ended. */
	int32_t identity;

	if (!known->site.number ||
	    (wm_memory_read(vm->memory, known->site.identity_at, &identity, sizeof(identity)) &&
	     identity != known->site.identity))
		known->site = wm_hotspot_site_at(jvm_of(vm), pc, exact);
	known->trusted_until = known->site.number ? now + TRUST : 0;
	return known->site;
}

/* 0 unless the address is in the method's bytecode. */
static uint32_t name_bytecode(struct wm_vm *vm, uint64_t method, uint64_t address)
{
	struct wm_hotspot *hotspot = vm->state;
	struct wm_bytecode_key key = { method, address };
	struct wm_known_bytecode *known = wm_table_get(&hotspot->bytecodes, &key);
	struct wm_jvm jvm = jvm_of(vm);

	if (known && vm->memory->since < known->trusted_until)
		return known->number;

	uint64_t identity = wm_hotspot_method_identity(jvm, method);

	if (!known || known->identity != identity) {
		int32_t index = wm_hotspot_bytecode_index(jvm, method, address);
		uint32_t number = index < 0 ? 0 : wm_hotspot_name_method(jvm, method, index, 0);

		if (hotspot->bytecodes.count >= MOST_KNOWN)
			wm_table_free(&hotspot->bytecodes);
		if (!number || !(known = wm_table_put(&hotspot->bytecodes, &key)))
			return number;
		*known = (struct wm_known_bytecode){ key, .identity = identity, number };
	}
	known->trusted_until = vm->memory->since + TRUST;
	return known->number;
}

/*
 * If a method is being entered, finds its caller. Until FP is set, the return address is on top or
 * in RAX. R13 alone does not tell, since it stays as it was when a call returns. registers may be
 * NULL.
 */
static bool find_entering_caller(const struct wm_vm *vm, const struct wm_stack_memory *stack,
				 const struct wm_walk_frame *frame,
				 const struct wm_registers *registers, struct wm_walk_frame *caller)
{
	enum { MOST_LOCALS = 1 << 19 };

	if (!registers || !(registers->known & WM_BIT(R13)) ||
	    registers->values[R13] - frame->sp >= MOST_LOCALS)
		return false;
	*caller = (struct wm_walk_frame){ 0, registers->values[R13], frame->fp, .fp_known = true };
	if (frame->fp >= frame->sp && frame->fp < caller->sp) {
		wm_stack_read(stack, frame->fp + WORD, &caller->pc);
		wm_stack_read(stack, frame->fp, &caller->fp);
	} else if (!wm_stack_read(stack, frame->sp, &caller->pc) ||
		   !is_in_code_cache(vm, caller->pc)) {
		caller->pc = registers->values[RAX];
	}
	return is_in_code_cache(vm, caller->pc);
}

/* The frame has the bytecode of its last call; the one that runs is in a register. */
static uint32_t name_interpreted(struct wm_vm *vm, const struct wm_stack_memory *stack,
				 const struct wm_walk_frame *frame,
				 const struct wm_registers *registers)
{
	uint64_t method, bytecode;

	if (!frame->fp_known || !wm_stack_read(stack, frame->fp - METHOD, &method) ||
	    !wm_stack_read(stack, frame->fp - BYTECODE, &bytecode))
		return 0;
	return (registers && registers->known & WM_BIT(R13)
			? name_bytecode(vm, method, registers->values[R13])
			: 0)
		       ?: name_bytecode(vm, method, bytecode);
}

/* To the caller whose return address is just below top. */
static enum wm_outcome step_below(const struct wm_walk *walk, uint64_t top, bool has_saved_fp,
				  struct wm_walk_frame *caller)
{
	*caller = (struct wm_walk_frame){ .sp = top,
					  .fp = walk->frame.fp,
					  .fp_known = walk->frame.fp_known };
	if (top <= walk->frame.sp)
		return WM_FAILED;
	if (!wm_stack_read(&walk->stack, top - WORD, &caller->pc))
		return WM_NEEDS_STACK;
	if (has_saved_fp)
		caller->fp_known =
			wm_stack_read(&walk->stack, top - 2 * (uint64_t)WORD, &caller->fp);
	return caller->pc ? WM_STEPPED : WM_FAILED;
}

static enum wm_outcome step_by_fp(const struct wm_walk *walk, struct wm_walk_frame *caller)
{
	return walk->frame.fp_known
		       ? step_below(walk, walk->frame.fp + 2 * (uint64_t)WORD, true, caller)
		       : WM_FAILED;
}

/* Its arguments and locals lie between its return address and the caller's own frame. */
static enum wm_outcome step_interpreted(struct wm_vm *vm, const struct wm_walk *walk,
					struct wm_walk_frame *caller)
{
	const struct wm_walk_frame *frame = &walk->frame;
	const struct wm_registers *registers = frame->exact ? &walk->registers : NULL;

	if (find_entering_caller(vm, &walk->stack, frame, registers, caller))
		return WM_STEPPED;
	if (frame->exact && frame->fp - frame->sp >= BYTECODE &&
	    !name_interpreted(vm, &walk->stack, frame, registers))
		return WM_FAILED;

	enum wm_outcome outcome = step_by_fp(walk, caller);

	if (!outcome && (!wm_stack_read(&walk->stack, frame->fp - CALLER_SP, &caller->sp) ||
			 caller->sp <= frame->sp))
		return WM_FAILED;
	return outcome;
}

/* From 21, a method may first call a stub, which keeps a word of -1 above its frame pointer. */
static bool step_from_barrier(const struct wm_walk *walk, struct wm_walk_frame *caller,
			      enum wm_outcome *outcome)
{
	uint64_t fp = walk->frame.fp, cookie;

	if (!walk->frame.fp_known || !wm_stack_read(&walk->stack, fp + WORD, &cookie) ||
	    cookie != UINT64_MAX)
		return false;
	*outcome = step_below(walk, fp + 3 * (uint64_t)WORD, false, caller);
	caller->fp_known = wm_stack_read(&walk->stack, fp, &caller->fp);
	return true;
}

/*
 * Some intrinsics, such as that of String.compareTo, push a word or two in the midst of a method.
 * Generated code is called only by generated code, which tells where the return address is.
 */
static enum wm_outcome step_sized(const struct wm_vm *vm, const struct wm_walk *walk,
				  struct wm_hotspot_site site, struct wm_walk_frame *caller)
{
	enum { MOST_PUSHED = 2 };
	uint64_t top = walk->frame.sp + site.frame_size;

	for (uint64_t pushed = 0; walk->frame.exact && pushed <= MOST_PUSHED; pushed++)
		if (!step_below(walk, top + pushed * WORD, site.has_saved_fp, caller) &&
		    is_in_code_cache(vm, caller->pc))
			return WM_STEPPED;
	return step_below(walk, top, site.has_saved_fp, caller);
}

static bool step(struct wm_vm *vm, const struct wm_walk *walk, struct wm_walk_frame *caller,
		 enum wm_outcome *outcome)
{
	struct wm_hotspot_site site = site_at(vm, walk->frame.pc, walk->frame.exact);

	switch (site.kind) {
	case WM_HOTSPOT_INTERPRETER:
		*outcome = step_interpreted(vm, walk, caller);
		return true;
	case WM_HOTSPOT_CALL_STUB:
		*outcome = step_by_fp(walk, caller);
		return true;
	case WM_HOTSPOT_SIZED:
	case WM_HOTSPOT_DEOPTIMIZED:
		*outcome = step_sized(vm, walk, site, caller);
		return true;
	case WM_HOTSPOT_UNSIZED:
		return step_from_barrier(walk, caller, outcome);
	default:
		return false;
	}
}

static uint32_t name_frame(struct wm_vm *vm, const struct wm_native_stack *stack, size_t i)
{
	const struct wm_walk_frame *frame = &stack->frames[i].at;
	const struct wm_registers *registers = i ? NULL : &stack->registers;
	struct wm_hotspot_site site =
		site_at(vm, frame->pc ?: stack->frames[i].address, frame->exact);
	uint64_t pc;

	if (site.kind == WM_HOTSPOT_DEOPTIMIZED &&
	    wm_stack_read(&stack->copy, frame->sp + site.original_pc, &pc))
		return site_at(vm, pc, false).number ?: site.number;
	if (site.kind != WM_HOTSPOT_INTERPRETER)
		return site.number;
	if (registers &&
	    (frame->fp - frame->sp < BYTECODE ||
	     find_entering_caller(vm, &stack->copy, frame, registers, &(struct wm_walk_frame){})))
		return name_bytecode(vm, registers->values[RBX],
				     wm_hotspot_first_bytecode(jvm_of(vm), registers->values[RBX]))
			       ?: site.number;
	return name_interpreted(vm, &stack->copy, frame, registers) ?: registers ? site.number : 0;
}

static int translate(struct wm_vm *vm, const struct wm_native_stack *stack, wm_u64_vec *chain)
{
	for (size_t i = 0; i < stack->count; i++) {
		uint64_t address = stack->frames[i].address;

		if (!wm_vec_push(chain, is_in_code_cache(vm, address)
						? wm_vm_address(vm, name_frame(vm, stack, i))
						: address))
			return -ENOMEM;
	}
	return 0;
}

const struct wm_vm_ops wm_hotspot_ops = {
	WM_JAVA, "gHotSpotVMStructs", (const char *const[]){ "gHotSpotVM", NULL },
	NULL,    open_hotspot,        close_hotspot,
	step,    translate,
};

/*
 * /proc gives a sleeping thread's SP and PC, but not FP. The first frame that counts from FP then
 * has to be measured: its prologue gives a least size, which skips the stale return addresses among
 * its locals, and a candidate must return from a call that can have led to this function.
 */
#include "object/elf/cfi.h"
#include "object/elf/elf_file.h"
#include "unwind/infer.h"
#include "unwind/walk.h"

enum { STACK_ALIGNMENT = 16, MAX_CANDIDATES = 4096 };

struct function {
	struct wm_object *object;
	uint64_t offset;
};

enum verdict { IMPOSSIBLE, POSSIBLE, CERTAIN };

static enum verdict judge(struct wm_walk *walk, struct function function, uint64_t address)
{
	struct wm_text text;
	uint64_t at;

	if (!wm_rules_text(walk->rules, address, &text, &at) ||
	    !wm_rules_is_return_address(walk->rules, address))
		return IMPOSSIBLE;
	struct wm_instruction call = walk->isa->call_before(&text, at);

	return call.flow == WM_FLOW_CALL && text.object == function.object &&
			       call.target == function.offset
		       ? CERTAIN
		       : POSSIBLE; /* through a pointer, the PLT or a tail call */
}

bool wm_walk_recover_cfa(struct wm_walk *walk, uint64_t *cfa)
{
	const struct wm_walk_frame *frame = &walk->frame;
	struct wm_text text;
	uint64_t at, address, start, end, word;

	/* 32-bit x86 code need not align its frames. */
	if (frame->sp_vague || !walk->rule.ra_offset || walk->isa == &wm_isa_i386 ||
	    !wm_rules_text(walk->rules, frame->pc, &text, &at) || !text.object)
		return false;
	struct wm_cfi *cfi = wm_object_cfi(text.object);

	if (!cfi || !wm_object_address(text.object, at, &address) ||
	    !wm_cfi_function_range(cfi, address - !frame->exact, &start, &end))
		return false;
	struct function function = { text.object, at - (address - start) };
	struct wm_frame_size size = wm_infer_frame_size(walk->isa, &text, function.offset,
							function.offset + (end - start), at);

	*cfa = WM_ALIGN_UP(frame->sp + size.least, STACK_ALIGNMENT);
	for (unsigned i = 0; i < MAX_CANDIDATES; i++, *cfa += STACK_ALIGNMENT) {
		if (!wm_stack_read(&walk->stack, *cfa + (uint64_t)walk->rule.ra_offset, &word))
			return false;
		enum verdict verdict = judge(walk, function, word & walk->isa->address_mask);

		if (verdict == CERTAIN || (verdict == POSSIBLE && size.fixed))
			return true;
	}
	return false;
}

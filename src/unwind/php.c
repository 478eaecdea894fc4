/*
 * PHP's interpreter jumps into generated code, which then runs in the interpreter's frame and
 * leaves by another jump. So no return tells where the caller is, but the interpreter's own table
 * does.
 */
#include "unwind/walk.h"

enum { LARGEST_FRAME = 320, STACK_ALIGNMENT = 16 };

/* The interpreter is called from its own file, so each possible caller says where it is. */
bool wm_walk_in_php_frame(struct wm_walk *walk, struct wm_rule *rule)
{
	uint64_t word;

	if (walk->isa->has_link_register)
		return false;
	for (int32_t size = STACK_ALIGNMENT;
	     size <= LARGEST_FRAME &&
	     wm_stack_read(&walk->stack, walk->frame.sp + (uint64_t)size - walk->isa->word_size,
			   &word);
	     size += STACK_ALIGNMENT) {
		*rule = wm_rules_php_interpreter(walk->rules, word);
		if (rule->kind == WM_RULE_SP && rule->cfa_offset == size)
			return true;
	}
	return false;
}

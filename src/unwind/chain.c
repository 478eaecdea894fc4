/*
 * The kernel follows frame pointers through all of a process's memory, but blindly. Its chain is
 * used only from a frame record that unwinding has reached too, and only for as long as each
 * function in it is known to keep such a record.
 */
#include "unwind/walk.h"

static uint64_t chain_at(const struct wm_walk *walk, const struct wm_snapshot *snapshot, size_t i)
{
	uint64_t address;

	memcpy(&address, (const uint64_t *)snapshot->fp_chain + i, sizeof(address));
	return address & walk->isa->address_mask;
}

/* Repeats the kernel's walk within the copy, to find the entry that came from the frame's record.
 */
static size_t find_junction(const struct wm_walk *walk, const struct wm_snapshot *snapshot,
			    uint64_t fp)
{
	for (size_t i = 1; i < snapshot->fp_chain_count; i++) {
		uint64_t address;

		if (fp == walk->frame.fp)
			return i;
		if (!wm_stack_read(&walk->stack, fp + 8, &address) ||
		    (address & walk->isa->address_mask) != chain_at(walk, snapshot, i) ||
		    !wm_stack_read(&walk->stack, fp, &fp))
			break;
	}
	return snapshot->fp_chain_count;
}

/* glibc's start code keeps no frame pointer on x86-64, so that is where a whole chain ends. */
static bool in_start_code(struct wm_walk *walk, uint64_t address)
{
	struct wm_text text;
	uint64_t at;

	return wm_rules_text(walk->rules, address, &text, &at) && text.object &&
	       wm_rules_is_libc(walk->rules, text.object) &&
	       walk->isa->after_start_routine(&text, at);
}

bool wm_walk_follow_chain(struct wm_walk *walk, const struct wm_snapshot *snapshot,
			  uint64_t first_fp)
{
	if (!walk->frame.fp_known || !wm_rule_keeps_record(walk->isa, walk->rule))
		return false;
	for (size_t i = find_junction(walk, snapshot, first_fp);
	     i < snapshot->fp_chain_count && walk->count < WM_MAX_FRAMES; i++) {
		uint64_t address = chain_at(walk, snapshot, i);

		if (!wm_rules_is_return_address(walk->rules, address))
			return false;
		struct wm_rule rule = wm_rules_find(walk->rules, address, false);

		walk->addresses[walk->count++] = address + !!(rule.flags & WM_RULE_PLANTED);
		if (rule.kind == WM_RULE_ROOT)
			return true;
		if (!wm_rule_keeps_record(walk->isa, rule))
			return in_start_code(walk, address);
		if (rule.flags & WM_RULE_UNSEEN && !(rule.flags & WM_RULE_GENERATED))
			walk->doubtful = true;
	}
	return false;
}

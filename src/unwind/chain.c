/*
 * The kernel follows frame pointers through all of a process's memory, but blindly. Its chain is
 * used only from a frame record that unwinding has reached too, and only for as long as each
 * function in it is known to keep such a record.
 */
#include "unwind/walk.h"

enum { START_FRAMES_SIZE = 384 };

static uint64_t chain_at(const struct wm_walk *walk, const struct wm_snapshot *snapshot, size_t i)
{
	uint64_t address;

	memcpy(&address, (const uint64_t *)snapshot->fp_chain + i, sizeof(address));
	return address & walk->isa->address_mask;
}

/*
 * Repeats the kernel's walk within the copy, to find the entry that came from the frame's record.
 */
static size_t find_in_chain(const struct wm_walk *walk, const struct wm_snapshot *snapshot,
			    uint64_t fp)
{
	for (size_t i = 1; i < snapshot->fp_chain_count; i++) {
		uint64_t address;

		if (fp == walk->frame.fp)
			return i;
		if (!wm_walk_read(walk, fp + walk->isa->word_size, &address) ||
		    (address & walk->isa->address_mask) != chain_at(walk, snapshot, i) ||
		    !wm_walk_read(walk, fp, &fp))
			break;
	}
	return snapshot->fp_chain_count;
}

/*
 * The chain has no stack addresses. They can be had from the live thread, if its frame records
 * from fp on still hold what the chain says.
 */
static bool find_live_sp(const struct wm_walk *walk, const uint64_t *chain, size_t count,
			 uint64_t *sp)
{
	const struct wm_code_map *map = walk->rules->map;
	uint64_t record[2] = { walk->frame.fp };

	for (size_t i = 0; i < count; i++) {
		*sp = record[0] + sizeof(record);
		if (!map->read || !map->read(map->context, record[0], record, sizeof(record)) ||
		    record[1] != chain[i])
			return false;
	}
	return true;
}

/* Unwinds the start code, in which the last of the addresses lies, on the live stack. */
static void learn_outer_frames(const struct wm_walk *walk, size_t junction,
			       struct wm_outer_frames *outer)
{
	const struct wm_code_map *map = walk->rules->map;
	uint64_t *last = walk->addresses + walk->count - 1, sp = 0;
	uint8_t copy[START_FRAMES_SIZE];

	if (!find_live_sp(walk, walk->addresses + junction, walk->count - junction, &sp) ||
	    !map->read(map->context, sp, copy, sizeof(copy)))
		return;
	struct wm_walk rest = { .isa = walk->isa,
				.rules = walk->rules,
				.stack = wm_stack_over((struct wm_bytes){ copy, sizeof(copy) }, sp,
						       walk->isa->word_size),
				.frame = { .pc = *last, .sp = sp },
				.addresses = walk->addresses,
				.count = walk->count - 1 };

	if (wm_walk_run(&rest) != WM_AT_ROOT || rest.count - walk->count > WM_MAX_OUTER_FRAMES)
		return;
	*outer = (struct wm_outer_frames){ .address = *last, .count = rest.count - walk->count };
	memcpy(outer->callers, last + 1, outer->count * sizeof(*last));
}

/* Another program may have its C library at the same address. */
static bool applies(const struct wm_walk *walk, const struct wm_outer_frames *outer,
		    uint64_t address)
{
	return outer->address == address && outer->count &&
	       wm_rules_find(walk->rules, outer->callers[outer->count - 1], false).kind ==
		       WM_RULE_ROOT;
}

/* glibc's start code keeps no frame pointer on x86-64, so that is where a whole chain ends. */
static bool end_in_start_code(struct wm_walk *walk, size_t junction)
{
	uint64_t address = walk->addresses[walk->count - 1], at;
	struct wm_outer_frames *outer = &walk->outer[address % WM_OUTER_SLOTS];
	struct wm_text text;

	if (walk->count > WM_MAX_FRAMES - WM_MAX_OUTER_FRAMES)
		return false;
	if (!applies(walk, outer, address)) {
		if (!wm_rules_text(walk->rules, address, &text, &at) || !text.object ||
		    !walk->isa->after_start_routine(&text, at))
			return false;
		learn_outer_frames(walk, junction, outer);
		if (!applies(walk, outer, address))
			return wm_rules_is_libc(walk->rules, text.object);
	}
	for (size_t i = 0; i < outer->count; i++)
		walk->addresses[walk->count++] = outer->callers[i];
	return true;
}

bool wm_walk_follow_chain(struct wm_walk *walk, const struct wm_snapshot *snapshot,
			  uint64_t first_fp)
{
	size_t junction = walk->count;

	if (!walk->frame.fp_known || walk->rule.flags & WM_RULE_GO_GROWS ||
	    !wm_rule_keeps_record(walk->isa, walk->rule))
		return false;
	for (size_t i = find_in_chain(walk, snapshot, first_fp);
	     i < snapshot->fp_chain_count && walk->count < WM_MAX_FRAMES; i++) {
		uint64_t address = chain_at(walk, snapshot, i);

		if (!wm_rules_is_return_address(walk->rules, address))
			return false;
		struct wm_rule rule = wm_rules_find(walk->rules, address, false);

		walk->addresses[walk->count++] = address + !!(rule.flags & WM_RULE_PLANTED);
		if (rule.kind == WM_RULE_ROOT)
			return true;
		if (rule.flags & WM_RULE_GO_GROWS)
			return false;
		if (!wm_rule_keeps_record(walk->isa, rule))
			return end_in_start_code(walk, junction);
		if (rule.flags & WM_RULE_UNSEEN && !(rule.flags & WM_RULE_GENERATED))
			walk->doubtful = true;
	}
	return false;
}

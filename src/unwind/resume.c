/*
 * A handler on an alternate stack, and C code that a runtime calls on the system stack, leave their
 * callers outside the copy. Those stay as they are until it returns, so they can be read from the
 * live thread. That happens some time after the sample, though, when the thread may have moved on.
 * So they are believed only for a sample that lies between two readings which found the same
 * occasion, a signal frame or a call, with the same callers behind it.
 */
#include "base/os/clock.h"
#include "unwind/walk.h"

enum { PAGE = 4096, FIRST_READING = 2 * PAGE, FRAMES_TO_CGOCALL = 3 };

static uint64_t hash_words(uint64_t hash, const uint64_t *words, size_t count)
{
	for (size_t i = 0; i < count; i++)
		hash = wm_hash_mix(hash, words[i]);
	return hash;
}

/* Whether a part of the sample's stack is still as it was. */
static bool is_still_there(const struct wm_walk *walk, uint64_t start, size_t size,
			   uint8_t *scratch)
{
	const struct wm_code_map *map = walk->rules->map;

	return wm_stack_holds(&walk->stack, start) &&
	       wm_stack_holds(&walk->stack, start + size - sizeof(uint64_t)) &&
	       map->read(map->context, start, scratch, size) &&
	       !memcmp(scratch, walk->stack.data + (start - walk->stack.start), size);
}

/* A page at a time, since the stack may end with any. */
static struct wm_stack_memory read_stack(const struct wm_walk *walk, uint64_t sp, size_t limit,
					 uint8_t *copy)
{
	const struct wm_code_map *map = walk->rules->map;
	size_t size = 0, part = PAGE - sp % PAGE;

	for (; size + part <= limit && map->read(map->context, sp + size, copy + size, part);
	     part = PAGE)
		size += part;
	return wm_stack_over((struct wm_bytes){ copy, size }, sp, walk->isa->word_size);
}

/* Leaves from's frame and its callers in addresses, from the second on. Returns how many. */
static size_t unwind_live(const struct wm_walk *from, uint64_t start,
			  struct wm_resumption *resumption)
{
	resumption->latest.occasion = 0;
	for (size_t limit = FIRST_READING;; limit = WM_LIVE_STACK_SIZE) {
		struct wm_walk rest = { .isa = from->isa,
					.rules = from->rules,
					.frame = from->frame,
					.registers = from->registers,
					.thorough = true,
					.addresses = resumption->addresses,
					.count = 1 };

		/* An interrupted frame is itself on the stack that is read. */
		rest.stack = rest.other = from->stack;
		*(start == from->frame.sp ? &rest.stack : &rest.other) =
			read_stack(from, start, limit, resumption->stack);

		enum wm_outcome outcome = wm_walk_run(&rest);

		if (outcome != WM_NEEDS_STACK || limit == WM_LIVE_STACK_SIZE)
			return outcome == WM_AT_ROOT && !rest.doubtful ? rest.count - 1 : 0;
	}
}

static struct wm_reading *first_reading(struct wm_resumption *resumption, uint64_t occasion)
{
	return &resumption->readings[occasion % WM_COUNT(resumption->readings)];
}

static void note_reading(struct wm_resumption *resumption, uint64_t occasion, size_t count)
{
	struct wm_reading *first = first_reading(resumption, occasion);

	resumption->latest =
		(struct wm_reading){ occasion, hash_words(1, resumption->addresses + 1, count),
				     wm_record_time() };
	resumption->latest_count = count;
	if (first->occasion != occasion)
		*first = resumption->latest;
	/* The occasion recurs with other callers, so no reading tells which a sample has. */
	if (first->callers != resumption->latest.callers)
		first->time = UINT64_MAX;
}

/* Puts the latest reading after depth addresses, if the first agrees and came before the sample. */
static bool take_if_confirmed(struct wm_walk *walk, size_t depth, struct wm_resumption *resumption,
			      uint64_t time)
{
	size_t count = resumption->latest_count;

	if (first_reading(resumption, resumption->latest.occasion)->time >= time || !count ||
	    count > WM_MAX_FRAMES - depth)
		return false;
	memcpy(walk->addresses + depth, resumption->addresses + 1, count * sizeof(uint64_t));
	walk->count = depth + count;
	return true;
}

bool wm_walk_resume_signal(struct wm_walk *walk, struct wm_resumption *resumption, uint64_t time)
{
	const struct wm_interruption *signal = walk->interruption;
	struct wm_walk from = *walk;

	if (!signal->size || !walk->rules->map->read)
		return false;
	if (!wm_stack_holds(&walk->stack, signal->start))
		from.stack = walk->other;
	if (!is_still_there(&from, signal->start, signal->size, resumption->stack))
		return false;
	from.registers = signal->registers;
	from.frame = wm_walk_frame_from_registers(&from, true);
	note_reading(resumption, hash_words(1, signal->registers.values, WM_REGISTERS),
		     unwind_live(&from, from.frame.sp, resumption));
	return take_if_confirmed(walk, signal->depth, resumption, time);
}

/* Whether the function that frame called is still at the same call of its own, or was so last. */
static bool callee_is_still_there(const struct wm_walk *walk, uint64_t return_address,
				  uint8_t *scratch)
{
	uint64_t word;

	for (uint64_t at = walk->frame.sp - sizeof(word); wm_stack_read(&walk->stack, at, &word);
	     at -= sizeof(word))
		if ((word & walk->isa->address_mask) == return_address)
			return is_still_there(walk, at, sizeof(word), scratch);
	return true;
}

/* Where the direct call goes that returns to address; or 0. */
static uint64_t call_target(const struct wm_walk *walk, uint64_t address)
{
	struct wm_text text;
	uint64_t at;

	if (!wm_rules_text(walk->rules, address, &text, &at))
		return 0;

	struct wm_instruction call = walk->isa->call_before(&text, at);

	return call.flow == WM_FLOW_CALL ? address + (call.target - at) : 0;
}

/* Once the call is over, the place of its callers is soon taken by frames that never made it. */
static bool leads_to_frame(const struct wm_walk *walk, const uint64_t *frames, size_t count)
{
	if (walk->rule.flags & WM_RULE_NO_FP_IS_ROOT) {
		for (size_t i = 1; i < count && i <= FRAMES_TO_CGOCALL; i++)
			if (wm_rules_find(walk->rules, call_target(walk, frames[i]), true).flags &
			    WM_RULE_GO_CALLS_C)
				return true;
		return false;
	}

	uint64_t start = wm_rules_function_start(walk->rules, walk->frame.pc);

	/* OCaml's tables have the return address pass for an exact one, which has 1 added. */
	return start && count > 1 &&
	       (call_target(walk, frames[1]) == start || call_target(walk, frames[1] - 1) == start);
}

bool wm_walk_resume_switch(struct wm_walk *walk, size_t depth, struct wm_resumption *resumption,
			   uint64_t time)
{
	if (!walk->wanted || !walk->rules->map->read || depth < 2)
		return false;

	uint64_t callee = depth > 2 ? walk->addresses[depth - 2] : 0;
	uint64_t facts[] = { walk->frame.pc, walk->frame.sp, walk->wanted, callee };
	uint64_t occasion = hash_words(1, facts, WM_COUNT(facts));
	const struct wm_reading *first = first_reading(resumption, occasion);

	if (first->occasion == occasion && first->time == UINT64_MAX)
		return false;
	/* One reading serves all the samples that were taken before it. */
	if (resumption->latest.occasion != occasion || resumption->latest.time < time) {
		if (callee && !callee_is_still_there(walk, callee, resumption->stack))
			return false;

		size_t count = unwind_live(walk, walk->wanted, resumption);

		if (!leads_to_frame(walk, resumption->addresses + 1, count))
			return false;
		note_reading(resumption, occasion, count);
	}
	return take_if_confirmed(walk, depth - 1, resumption, time);
}

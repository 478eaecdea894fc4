/*
 * A handler on an alternate stack leaves the interrupted frames outside the copy. They stay as they
 * are until it returns, so they can be read from the live thread. That happens some time after the
 * sample, though, when the thread may have moved on. So they are believed only for a sample that
 * lies between two readings which found the same signal frame, with the same callers behind it.
 */
#include "base/os/clock.h"
#include "unwind/walk.h"

enum { PAGE = 4096 };

static uint64_t hash_words(uint64_t hash, const uint64_t *words, size_t count)
{
	for (size_t i = 0; i < count; i++)
		hash = wm_hash_mix(hash, words[i]);
	return hash;
}

/* Whether no later signal has put other registers there. */
static bool frame_is_still_there(const struct wm_walk *walk, uint8_t *scratch)
{
	const struct wm_interruption *signal = walk->interruption;
	const struct wm_code_map *map = walk->rules->map;

	return map->read(map->context, signal->start, scratch, signal->size) &&
	       !memcmp(scratch, walk->stack.data + (signal->start - walk->stack.start),
		       signal->size);
}

/* A page at a time, since the stack may end with any. */
static struct wm_stack_memory read_stack(const struct wm_code_map *map, uint64_t sp, uint8_t *copy)
{
	size_t size = 0, part = PAGE - sp % PAGE;

	for (; size + part <= WM_LIVE_STACK_SIZE &&
	       map->read(map->context, sp + size, copy + size, part);
	     part = PAGE)
		size += part;
	return wm_stack_over((struct wm_bytes){ copy, size }, sp);
}

/* Leaves the interrupted frame and its callers in addresses, from the second on. */
static size_t unwind_live(const struct wm_walk *walk, struct wm_resumption *resumption)
{
	struct wm_walk rest = { .isa = walk->isa,
				.rules = walk->rules,
				.registers = walk->interruption->registers,
				.thorough = true,
				.addresses = resumption->addresses,
				.count = 1 };

	rest.frame = wm_walk_frame_from_registers(&rest, true);
	rest.stack = read_stack(walk->rules->map, rest.frame.sp, resumption->stack);
	return wm_walk_run(&rest) == WM_AT_ROOT && !rest.doubtful ? rest.count - 1 : 0;
}

/* Notes a reading, and says whether an earlier one, from before the sample, agrees with it. */
static bool is_confirmed(struct wm_resumption *resumption, uint64_t signal, uint64_t callers,
			 uint64_t time)
{
	struct wm_reading *first = &resumption->readings[signal % WM_COUNT(resumption->readings)];

	if (first->signal != signal)
		*first = (struct wm_reading){ signal, callers, wm_record_time() };
	/* Signals recur with the same registers, so no reading tells which a sample is in. */
	if (first->callers != callers)
		first->time = UINT64_MAX;
	return first->time < time;
}

bool wm_walk_resume(struct wm_walk *walk, struct wm_resumption *resumption, uint64_t time)
{
	const struct wm_interruption *signal = walk->interruption;

	if (!signal->size || !walk->rules->map->read ||
	    !frame_is_still_there(walk, resumption->stack))
		return false;

	const uint64_t *callers = resumption->addresses + 1;
	size_t count = unwind_live(walk, resumption);

	if (!is_confirmed(resumption, hash_words(1, signal->registers.values, WM_REGISTERS),
			  hash_words(1, callers, count), time) ||
	    !count || count > WM_MAX_FRAMES - signal->depth)
		return false;
	memcpy(walk->addresses + signal->depth, callers, count * sizeof(*callers));
	walk->count = signal->depth + count;
	return true;
}

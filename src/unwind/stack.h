/* The copy of a thread's stack. */
#pragma once

#include <string.h>

#include "base/macros.h"

struct wm_stack_memory {
	const uint8_t *data;
	uint64_t start;
	uint64_t reach;    /* how many addresses from start on have a whole word */
	uint64_t mask;     /* the bits of a word */
	uint64_t red_zone; /* a guess at the word just below start, which no copy has; or 0 */
};

static inline struct wm_stack_memory wm_stack_over(struct wm_bytes copy, uint64_t start,
						   uint8_t word_size)
{
	return (struct wm_stack_memory){ copy.data, start, copy.size < 8 ? 0 : copy.size - 7,
					 UINT64_MAX >> (64 - 8 * word_size) };
}

WM_INLINE bool wm_stack_holds(const struct wm_stack_memory *stack, uint64_t address)
{
	return address - stack->start < stack->reach;
}

WM_INLINE bool wm_stack_read(const struct wm_stack_memory *stack, uint64_t address, uint64_t *word)
{
	if (wm_unlikely(!wm_stack_holds(stack, address)))
		return false;
	memcpy(word, stack->data + (address - stack->start), sizeof(*word));
	*word &= stack->mask;
	return true;
}

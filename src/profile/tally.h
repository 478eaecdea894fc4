/* Sums of samples by context and stack. Zero-initialised is empty. */
#pragma once

#include "base/table.h"

struct wm_weight {
	uint64_t samples;
	uint64_t period;
};

/* Time that was not sampled has a period, but no samples. */
static inline bool wm_weighs(struct wm_weight weight)
{
	return weight.samples || weight.period;
}

static inline void wm_weight_add(struct wm_weight *sum, struct wm_weight part)
{
	sum->samples += part.samples;
	sum->period += part.period;
}

static inline void wm_weight_subtract(struct wm_weight *sum, struct wm_weight part)
{
	sum->samples -= part.samples;
	sum->period -= part.period;
}

/* Most stacks occur in just one context, so the first is kept where it needs no search. */
struct wm_tally {
	wm_u32_vec by_stack; /* an index of firsts plus 1; 0 for the many that are only callers */
	WM_VEC(struct wm_first_cell {
		struct wm_weight weight;
		uint32_t context;
	}) firsts;
	WM_TABLE(struct wm_cell {
		struct wm_cell_key {
			uint32_t context;
			uint32_t stack;
		} key;
		struct wm_weight weight;
	}) others;
};

WM_INLINE void wm_tally_prefetch(const struct wm_tally *tally, uint32_t stack)
{
	if (stack < tally->by_stack.count)
		__builtin_prefetch(&tally->by_stack.items[stack]);
}

/* NULL if the stack has no cell yet. */
WM_INLINE struct wm_first_cell *wm_tally_first(const struct wm_tally *tally, uint32_t stack)
{
	uint32_t place =
		wm_likely(stack < tally->by_stack.count) ? tally->by_stack.items[stack] : 0;

	return wm_likely(place) ? &tally->firsts.items[place - 1] : NULL;
}

/* For a cell that is new, or not its stack's first. */
bool wm_tally_add_any(struct wm_tally *tally, struct wm_cell_key key, struct wm_weight weight);

WM_INLINE bool wm_tally_add(struct wm_tally *tally, uint32_t context, uint32_t stack,
			    struct wm_weight weight)
{
	struct wm_first_cell *first = wm_tally_first(tally, stack);

	if (wm_unlikely(!first || first->context != context))
		return wm_tally_add_any(tally, (struct wm_cell_key){ context, stack }, weight);
	wm_weight_add(&first->weight, weight);
	return true;
}

/* Steps through the cells. *position starts at 0. */
static inline bool wm_tally_next(const struct wm_tally *tally, size_t *position,
				 struct wm_cell *cell)
{
	while (*position < tally->by_stack.count) {
		uint32_t place = tally->by_stack.items[(*position)++];

		if (!place)
			continue;

		const struct wm_first_cell *first = &tally->firsts.items[place - 1];

		*cell = (struct wm_cell){ { first->context, (uint32_t)*position - 1 },
					  first->weight };
		if (wm_weighs(first->weight))
			return true;
	}
	if (*position - tally->by_stack.count >= tally->others.count)
		return false;
	*cell = tally->others.items[(*position)++ - tally->by_stack.count];
	return true;
}

static inline void wm_tally_free(struct wm_tally *tally)
{
	wm_vec_free(&tally->by_stack);
	wm_vec_free(&tally->firsts);
	wm_table_free(&tally->others);
}

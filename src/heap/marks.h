/*
 * Which blocks the recorder was told of, so that only their frees are sent. It is a bit for every
 * 8 bytes of addresses, in pages that take memory once they hold a mark: at most 1/64 of the heap.
 * So it needs no lock, never fills, and answers in two loads.
 */
#pragma once

#include "base/macros.h"

enum { WM_MARK_GRAIN_BITS = 3, WM_MARK_REGION_BITS = 30, WM_MARK_ADDRESS_BITS = 48 };
enum { WM_MARK_REGIONS = 1 << (WM_MARK_ADDRESS_BITS - WM_MARK_REGION_BITS) };

extern uint8_t *wm_marked_regions[WM_MARK_REGIONS];

struct wm_mark_place {
	uint8_t **region;
	size_t byte;
	uint8_t bit;
};

WM_INLINE struct wm_mark_place wm_mark_place(const void *block)
{
	uint64_t address = (uintptr_t)block;
	size_t grain = address % (1 << WM_MARK_REGION_BITS) >> WM_MARK_GRAIN_BITS;

	return (struct wm_mark_place){
		&wm_marked_regions[(address >> WM_MARK_REGION_BITS) % WM_MARK_REGIONS], grain / 8,
		(uint8_t)(1 << grain % 8)
	};
}

/* False if there is no memory for it. */
bool wm_block_mark(const void *block);

/* Returns whether it was marked. Only a block's owner changes its bit, so a plain look is safe. */
WM_INLINE bool wm_block_unmark(const void *block)
{
	struct wm_mark_place place = wm_mark_place(block);
	uint8_t *bits = __atomic_load_n(place.region, __ATOMIC_ACQUIRE);

	if (wm_likely(!bits || !(__atomic_load_n(&bits[place.byte], __ATOMIC_RELAXED) & place.bit)))
		return false;
	__atomic_fetch_and(&bits[place.byte], (uint8_t)~place.bit, __ATOMIC_RELAXED);
	return true;
}

/*
 * Which blocks the recorder was told of, so that only their frees are sent. It is a hash set of
 * fixed size, since the library may map no memory once it has loaded. It needs no lock. A bucket
 * that has overflowed says yes to every block: the recorder ignores a free that it cannot place.
 */
#pragma once

#include "base/macros.h"

enum { WM_BUCKET_SLOTS = 8, WM_BUCKET_OVERFLOWED = 0x80 };

extern struct wm_marks {
	uint8_t *counts; /* for each bucket; apart from them, so that most frees read only this */
	uintptr_t (*buckets)[WM_BUCKET_SLOTS];
	size_t mask;
} wm_marks;

/* Before any other thread runs. For an interval of 1, every block counts as marked. */
bool wm_marks_init(uint64_t interval);
void wm_block_mark(const void *block);
bool wm_bucket_remove(size_t bucket, const void *block);

WM_INLINE size_t wm_bucket_of(const void *block)
{
	return (uintptr_t)block * UINT64_C(0x9e3779b97f4a7c15) >> 40 & wm_marks.mask;
}

/* Returns whether it was marked. Only a block's owner changes its mark, so a plain look is safe. */
WM_INLINE bool wm_block_unmark(const void *block)
{
	size_t bucket = wm_bucket_of(block);

	return wm_unlikely(__atomic_load_n(&wm_marks.counts[bucket], __ATOMIC_RELAXED)) && block &&
	       wm_bucket_remove(bucket, block);
}

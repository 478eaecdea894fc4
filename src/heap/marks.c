#include "heap/marks.h"

#include <sys/mman.h>

#include "signpost/limits.h"

/* Buckets begin to overflow when the live heap is about this large. */
#define HEAP_PROVIDED_FOR (UINT64_C(16) << 30)

enum { MARKS_PER_BUCKET = 4, MOST_BUCKETS = 1 << 20, BUCKET_SIZE = 1 + sizeof(*wm_marks.buckets) };

static uint8_t only_count;
static uintptr_t only_bucket[1][WM_BUCKET_SLOTS];

struct wm_marks wm_marks = { &only_count, only_bucket };

bool wm_marks_init(uint64_t interval)
{
	if (interval == 1) {
		only_count = WM_BUCKET_OVERFLOWED;
		return true;
	}

	size_t wanted =
		WM_MIN(HEAP_PROVIDED_FOR / interval / MARKS_PER_BUCKET, (uint64_t)MOST_BUCKETS);
	size_t count = WM_BIT(
		63 - __builtin_clzll(wm_spare_addresses(wanted * BUCKET_SIZE) / BUCKET_SIZE | 1));
	void *memory = mmap(NULL, count * BUCKET_SIZE, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	if (memory == MAP_FAILED)
		return false;
	madvise(memory, count * BUCKET_SIZE, MADV_NOHUGEPAGE);
	wm_marks.buckets = memory;
	wm_marks.counts = (uint8_t *)(wm_marks.buckets + count);
	wm_marks.mask = count - 1;
	return true;
}

void wm_block_mark(const void *block)
{
	size_t bucket = wm_bucket_of(block);
	uint8_t *count = &wm_marks.counts[bucket];

	if (__atomic_load_n(count, __ATOMIC_RELAXED) & WM_BUCKET_OVERFLOWED)
		return;
	for (size_t i = 0; i < WM_BUCKET_SLOTS; i++)
		if (__atomic_compare_exchange_n(&wm_marks.buckets[bucket][i], &(uintptr_t){ 0 },
						(uintptr_t)block, false, __ATOMIC_RELAXED,
						__ATOMIC_RELAXED)) {
			__atomic_fetch_add(count, 1, __ATOMIC_RELAXED);
			return;
		}
	__atomic_fetch_or(count, WM_BUCKET_OVERFLOWED, __ATOMIC_RELAXED);
}

bool wm_bucket_remove(size_t bucket, const void *block)
{
	if (__atomic_load_n(&wm_marks.counts[bucket], __ATOMIC_RELAXED) & WM_BUCKET_OVERFLOWED)
		return true;
	for (size_t i = 0; i < WM_BUCKET_SLOTS; i++) {
		uintptr_t *slot = &wm_marks.buckets[bucket][i];

		if (__atomic_load_n(slot, __ATOMIC_RELAXED) == (uintptr_t)block) {
			__atomic_store_n(slot, 0, __ATOMIC_RELAXED);
			__atomic_fetch_sub(&wm_marks.counts[bucket], 1, __ATOMIC_RELAXED);
			return true;
		}
	}
	return false;
}

#include "heap/marks.h"

#include <errno.h>
#include <sys/mman.h>

enum { REGION_BYTES = (1 << (WM_MARK_REGION_BITS - WM_MARK_GRAIN_BITS)) / 8 };

uint8_t *wm_marked_regions[WM_MARK_REGIONS];

/* Threads may race here. The first to finish wins. */
static uint8_t *map_region(uint8_t **region)
{
	uint8_t *first = NULL, *bits = mmap(NULL, REGION_BYTES, PROT_READ | PROT_WRITE,
					    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	if (bits == MAP_FAILED)
		return NULL;
	madvise(bits, REGION_BYTES, MADV_NOHUGEPAGE);
	if (__atomic_compare_exchange_n(region, &first, bits, false, __ATOMIC_ACQ_REL,
					__ATOMIC_ACQUIRE))
		return bits;
	munmap(bits, REGION_BYTES);
	return first;
}

bool wm_block_mark(const void *block)
{
	struct wm_mark_place place = wm_mark_place(block);
	int error = errno;
	uint8_t *bits = __atomic_load_n(place.region, __ATOMIC_ACQUIRE) ?: map_region(place.region);

	if (bits)
		__atomic_fetch_or(&bits[place.byte], place.bit, __ATOMIC_RELAXED);
	errno = error;
	return bits;
}

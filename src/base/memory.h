/* For the few places where the way that memory is allocated or cleared shows in a profile. */
#pragma once

#include <string.h>
#include <sys/mman.h>

#include "base/macros.h"

enum { WM_CACHE_LINE = 64, WM_HUGE_PAGE = WM_MIB(2) };

/* Like malloc, in huge pages where the kernel has them: fewer faults, and fewer TLB misses. */
static inline void *wm_alloc_huge(size_t size)
{
	void *data;

	if (posix_memalign(&data, WM_HUGE_PAGE, size) != 0)
		return NULL;
	madvise(data, size, MADV_HUGEPAGE);
	return data;
}

/* Hides the size from GCC, which would clear a few hundred bytes with the slow `rep stos`. */
WM_INLINE void wm_clear(void *object, size_t size)
{
	__asm__("" : "+r"(size));
	memset(object, 0, size);
}

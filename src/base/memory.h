/* For the few places where the way that memory is allocated or cleared shows in a profile. */
#pragma once

#include <string.h>
#include <sys/mman.h>

#include "base/macros.h"

#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23 /* Linux 5.14 */
#endif

enum { WM_CACHE_LINE = 64, WM_HUGE_PAGE = WM_MIB(2) };

/*
 * A virtual machine may hand its free huge pages back to the host, and then the first touch of one
 * costs several times what small pages do. So data that is merely read gets them only from here on.
 */
enum { WM_WORTH_HUGE_PAGES = WM_MIB(16) };

/* Like malloc, in huge pages where the kernel has them: fewer faults, and fewer TLB misses. */
static inline void *wm_alloc_huge(size_t size)
{
	void *data;

	if (posix_memalign(&data, WM_HUGE_PAGE, size) != 0)
		return NULL;
	madvise(data, size, MADV_HUGEPAGE);
	return data;
}

/* For a few hundred bytes, which GCC would clear with the slow `rep stos`. size is a constant. */
WM_INLINE void wm_clear(void *object, size_t size)
{
	char *at = object;

#pragma GCC unroll 16
	for (size_t done = 0; done < size; done += WM_CACHE_LINE)
		memset(at + done, 0, WM_MIN(size - done, (size_t)WM_CACHE_LINE));
}

#include "cli/allocator.h"

#include <malloc.h>

#include "base/memory.h"

/* About what the tables take that each sample visits. Pages count only once they are touched. */
#define HEAP_START WM_MIB(12)
#define NEVER_TRIMMED WM_MIB(64)

void cli_put_heap_in_huge_pages(void)
{
#ifdef M_MMAP_THRESHOLD
	/* A block that is taken from the heap and given back leaves its advice there. */
	mallopt(M_MMAP_THRESHOLD, HEAP_START + WM_HUGE_PAGE);
	mallopt(M_TRIM_THRESHOLD, NEVER_TRIMMED);
	free(wm_alloc_huge(HEAP_START - WM_HUGE_PAGE));
	/* Later, large vectors are better off in mappings, which grow without a copy. */
	mallopt(M_MMAP_THRESHOLD, WM_HUGE_PAGE);
#endif
}

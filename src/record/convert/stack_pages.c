#include "record/convert/stack_pages.h"

#include <sys/uio.h>

#include "base/table.h"

enum { MAX_PAGES = 17 };

void wm_stack_pages_fill(struct wm_stack_pages *pages, int32_t tid, uint64_t gap, uint64_t end)
{
	uint64_t page_size = (uint64_t)getpagesize(), page = gap & ~(page_size - 1);
	uint64_t hash = wm_hash_mix(wm_hash_mix(0, (uint64_t)tid), page);
	uint64_t *tried = &pages->tried[hash % WM_REMEMBERED_GAPS];
	struct iovec remote[MAX_PAGES];
	char bytes[MAX_PAGES];
	size_t count = 0;

	if (*tried == hash)
		return;
	*tried = hash;
	for (; page < end && count < MAX_PAGES; page += page_size)
		remote[count++] = (struct iovec){ (void *)page, 1 };
	process_vm_readv(tid, &(struct iovec){ bytes, count }, 1, remote, count, 0);
}

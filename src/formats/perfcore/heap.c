#include "formats/perfcore/heap.h"

#include <errno.h>

int wm_perfcore_heap_events(wm_perfcore_blocks *blocks, int32_t pid,
			    const struct wm_heap_item *item)
{
	if (item->kind != WM_HEAP_ALLOCATED && item->kind != WM_HEAP_FREED)
		return 0;

	struct wm_perfcore_address key = { item->address, pid };
	struct wm_perfcore_block *block = wm_table_put(blocks, &key);
	bool allocates = item->kind == WM_HEAP_ALLOCATED;

	if (!block)
		return -ENOMEM;

	int freed = block->is_live ? WM_PERFCORE_FREE : 0;

	if (item->time >= block->time) {
		*block = (struct wm_perfcore_block){ key, item->time, allocates };
		return freed | (allocates ? WM_PERFCORE_MALLOC : 0);
	}
	/* It was overtaken. A free has then been implied already, and a block is over. */
	if (!allocates)
		return 0;
	/* The block that lives there must not be ended, so this one cannot be shown. */
	return block->is_live ? 0 : WM_PERFCORE_MALLOC | WM_PERFCORE_FREE_AFTER;
}

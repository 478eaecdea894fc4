#include "base/vec.h"

void *wm_vec_grow(void *items, size_t *capacity, size_t wanted, size_t item_size)
{
	/* Many vectors never get a second item, so large ones start with room for one. */
	enum { FIRST_BYTES = 128 };
	size_t grown = WM_MAX(wanted, WM_MAX(*capacity * 2, FIRST_BYTES / item_size));
	void *moved = reallocarray(items, grown, item_size);

	if (!moved)
		return items;
	*capacity = grown;
	return moved;
}

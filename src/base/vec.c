#include "base/vec.h"

void *wm_vec_grow(void *items, size_t *capacity, size_t wanted, size_t item_size)
{
	size_t grown = WM_MAX(wanted, WM_MAX(*capacity * 2, (size_t)8));
	void *moved = reallocarray(items, grown, item_size);

	if (!moved)
		return items;
	*capacity = grown;
	return moved;
}

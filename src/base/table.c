#include "base/table.h"

static void place(struct wm_index *index, struct wm_index_slot slot)
{
	size_t at = slot.hash & index->mask;

	while (index->slots[at].entry)
		at = (at + 1) & index->mask;
	index->slots[at] = slot;
}

static bool grow(struct wm_index *index)
{
	size_t size = index->slots ? (index->mask + 1) * 2 : 16;
	struct wm_index grown = { .slots = calloc(size, sizeof(*grown.slots)), .mask = size - 1 };

	if (!grown.slots)
		return false;
	for (size_t i = 0; index->slots && i <= index->mask; i++)
		if (index->slots[i].entry)
			place(&grown, index->slots[i]);
	free(index->slots);
	*index = grown;
	return true;
}

bool wm_index_add_one_of(struct wm_index *index, uint32_t hash, size_t entry, size_t count)
{
	bool crowded = !index->slots || count * 8 >= index->mask * 5;

	if (entry >= INT32_MAX || (crowded && !grow(index)))
		return false;
	place(index, (struct wm_index_slot){ hash, (uint32_t)entry + 1 });
	return true;
}

static size_t slot_of(const struct wm_index *index, size_t entry, uint32_t hash)
{
	size_t at = hash & index->mask;

	while (index->slots[at].entry != entry + 1)
		at = (at + 1) & index->mask;
	return at;
}

void wm_index_remove(struct wm_index *index, size_t entry, uint32_t hash, size_t last,
		     uint32_t last_hash)
{
	size_t gap = slot_of(index, entry, hash), mask = index->mask;

	/* Pull back each later slot that a search could no longer reach across the gap. */
	for (size_t at = (gap + 1) & mask; index->slots[at].entry; at = (at + 1) & mask) {
		if (((at - index->slots[at].hash) & mask) >= ((at - gap) & mask)) {
			index->slots[gap] = index->slots[at];
			gap = at;
		}
	}
	index->slots[gap].entry = 0;
	if (last != entry)
		index->slots[slot_of(index, last, last_hash)].entry = (uint32_t)entry + 1;
}

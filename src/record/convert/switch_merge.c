#include "record/convert/switch_merge.h"

#include <errno.h>

struct wm_held_batch {
	struct wm_switch_reader reader;
	uint64_t number; /* breaks ties, so that a CPU's items keep their order */
	uint8_t payload[];
};

void wm_switch_merge_free(struct wm_switch_merge *merge)
{
	wm_vec_each(batch, &merge->heap)
		free(*batch);
	wm_vec_free(&merge->heap);
}

static bool is_before(const struct wm_held_batch *a, const struct wm_held_batch *b)
{
	return a->reader.item.time != b->reader.item.time
		       ? a->reader.item.time < b->reader.item.time
		       : a->number < b->number;
}

static void move_top_on(struct wm_switch_merge *merge)
{
	struct wm_held_batch **heap = merge->heap.items, *batch = heap[0];
	size_t at = 0;

	merge->has_given = false;
	if (!wm_switch_reader_next(&batch->reader)) {
		free(batch);
		if (!--merge->heap.count)
			return;
		batch = heap[merge->heap.count];
	}
	for (size_t child; (child = 2 * at + 1) < merge->heap.count; at = child) {
		child += child + 1 < merge->heap.count && is_before(heap[child + 1], heap[child]);
		if (!is_before(heap[child], batch))
			break;
		heap[at] = heap[child];
	}
	heap[at] = batch;
}

int wm_switch_merge_add(struct wm_switch_merge *merge, const struct wm_sample *sample)
{
	struct wm_held_batch *batch = malloc(sizeof(*batch) + sample->raw.size);
	struct wm_sample copy = *sample;

	if (merge->has_given)
		move_top_on(merge);
	if (!batch || !wm_vec_reserve(&merge->heap, merge->heap.count + 1)) {
		free(batch);
		return -ENOMEM;
	}
	copy.raw.data = memcpy(batch->payload, sample->raw.data, sample->raw.size);
	batch->number = merge->added++;
	if (!wm_switch_reader_begin(&batch->reader, &copy) ||
	    !wm_switch_reader_next(&batch->reader)) {
		free(batch);
		return 0;
	}

	struct wm_held_batch **heap = merge->heap.items;
	size_t at = merge->heap.count++;

	for (; at && is_before(batch, heap[(at - 1) / 2]); at = (at - 1) / 2)
		heap[at] = heap[(at - 1) / 2];
	heap[at] = batch;
	return 0;
}

const struct wm_switch *wm_switch_merge_next(struct wm_switch_merge *merge, uint64_t until)
{
	if (merge->has_given)
		move_top_on(merge);
	merge->has_given = merge->heap.count && merge->heap.items[0]->reader.item.time <= until;
	return merge->has_given ? &merge->heap.items[0]->reader.item : NULL;
}

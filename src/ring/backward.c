#include "ring/backward.h"

#include "ring/barrier.h"

struct wm_backward_walk wm_backward_begin(const struct wm_ring *ring, size_t largest)
{
	uint64_t head = wm_load_acquire(&ring->page->data_head), written = -head;

	/*
	 * A write that began before the pause may be tearing the oldest records, just below the
	 * head.
	 */
	return (struct wm_backward_walk){
		ring, head, 0, WM_MIN(written, ring->size - WM_MIN(largest, ring->size))
	};
}

bool wm_backward_next(struct wm_backward_walk *walk, uint8_t *scratch, struct wm_bytes *record)
{
	struct wm_ring window = *walk->ring;

	window.tail = walk->head + walk->walked;
	window.head = walk->head + walk->limit;
	if (wm_ring_next(&window, scratch, record) <= 0)
		return false;
	walk->walked += record->size;
	return true;
}

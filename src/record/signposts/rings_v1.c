#include "record/signposts/rings_v1.h"

#include "base/memory.h"
#include "ring/barrier.h"
#include "signpost/protocol_v1.h"

bool wm_held_ring_read(struct wm_held_ring *held, struct wm_batcher *batcher)
{
	const struct wm_v1_page *page = (const struct wm_v1_page *)held->ring.page;
	uint8_t scratch[WM_RECORD_MAX_SIZE];
	struct wm_bytes record;
	int rc = 1;

	while (!wm_batcher_must_wait(batcher, &held->writer) &&
	       (rc = wm_ring_next(&held->ring, scratch, &record)) != 0) {
		if (rc < 0)
			wm_batcher_drop(batcher, &held->writer, 1);
		else
			wm_batcher_take(batcher, &held->writer, record);
	}
	wm_batcher_note_drops(batcher, &held->writer, wm_load_acquire(&page->dropped));
	wm_batcher_flush(batcher, &held->writer);
	return rc == 0;
}

static void free_pages(const struct wm_ring *ring, uint64_t from, uint64_t to)
{
	size_t size = WM_MIN(to - from, ring->size), at = from & (ring->size - 1);
	size_t first = WM_MIN(size, ring->size - at);

	madvise((void *)(ring->data + at), first, MADV_REMOVE);
	if (first < size)
		madvise((void *)ring->data, size - first, MADV_REMOVE);
}

/* Freeing a page is safe only before the writer may reuse it, so we release whole chunks. */
void wm_held_ring_release(struct wm_held_ring *held)
{
	struct wm_ring *ring = &held->ring;
	size_t chunk = WM_MAX(WM_KIB(16), (size_t)getpagesize());
	uint64_t start = held->released, end = ring->tail & ~(uint64_t)(chunk - 1);

	if (ring->size <= 4 * chunk) {
		wm_ring_release(ring);
		return;
	}
	if (end == start)
		return;
	held->released = end;
	free_pages(ring, start, end);
	wm_ring_release_to(ring, end);
}

void wm_held_ring_close(struct wm_held_ring *held)
{
	struct wm_ring *ring = &held->ring;

	wm_store_release(&((struct wm_v1_page *)ring->page)->closed, 1);
	free_pages(ring, 0, ring->size);
}

#include "ring/ring.h"

#include <errno.h>
#include <sys/mman.h>

#include "ring/barrier.h"

static int map(struct wm_ring *ring, int fd, size_t size, int access)
{
	size_t page = (size_t)getpagesize();
	uint8_t *base = mmap(NULL, page + size, access, MAP_SHARED, fd, 0);

	if (base == MAP_FAILED)
		return -errno;
	*ring = (struct wm_ring){ .page = (void *)base, .data = base + page, .size = size };
	return 0;
}

int wm_ring_map(struct wm_ring *ring, int fd, size_t size)
{
	return map(ring, fd, size, PROT_READ | PROT_WRITE);
}

int wm_ring_map_backward(struct wm_ring *ring, int fd, size_t size)
{
	return map(ring, fd, size, PROT_READ);
}

void wm_ring_unmap(struct wm_ring *ring)
{
	if (ring->page)
		munmap(ring->page, (size_t)getpagesize() + ring->size);
	*ring = (struct wm_ring){};
}

uint64_t wm_ring_look(struct wm_ring *ring)
{
	uint64_t head = wm_load_acquire(&ring->page->data_head);

	if (head != ring->head)
		ring->crest = head - ring->tail_at_look;
	ring->head = head;
	ring->tail_at_look = ring->tail;
	return head - ring->tail;
}

bool wm_ring_may_owe_loss(const struct wm_ring *ring, size_t record_size)
{
	enum { ROOM_FOR_LOST_RECORD = 128 };

	return ring->crest && ring->crest + record_size + ROOM_FOR_LOST_RECORD >= ring->size;
}

static int skip_nonsense(struct wm_ring *ring)
{
	ring->tail = ring->head;
	return -EBADMSG;
}

int wm_ring_next(struct wm_ring *ring, uint8_t *scratch, struct wm_bytes *record)
{
	uint64_t waiting = ring->head - ring->tail;
	size_t at = ring->tail & (ring->size - 1), to_end = ring->size - at;

	if (!waiting)
		return 0;
	/* Records are whole words, so a header never wraps. */
	if (waiting > ring->size || to_end < sizeof(struct wm_record_header))
		return skip_nonsense(ring);

	size_t size = wm_header_at(ring->data + at).size;

	if (size < sizeof(struct wm_record_header) || size > waiting)
		return skip_nonsense(ring);
	*record = (struct wm_bytes){ ring->data + at, size };
	if (size > to_end) {
		memcpy(scratch, ring->data + at, to_end);
		memcpy(scratch + to_end, ring->data, size - to_end);
		record->data = scratch;
	}
	ring->tail += size;
	return 1;
}

void wm_ring_release(struct wm_ring *ring)
{
	wm_ring_release_to(ring, ring->tail);
}

void wm_ring_release_to(struct wm_ring *ring, uint64_t position)
{
	wm_store_release(&ring->page->data_tail, position);
}

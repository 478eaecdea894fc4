#include "ring/aux_area.h"

#include <errno.h>
#include <sys/mman.h>

#include "ring/barrier.h"

int wm_aux_area_map(struct wm_aux_area *area, const struct wm_ring *ring, int fd, size_t size,
		    bool overwrite)
{
	size_t offset = (size_t)getpagesize() + ring->size;

	ring->page->aux_offset = offset;
	ring->page->aux_size = size;

	const uint8_t *data = mmap(NULL, size, PROT_READ | (overwrite ? 0 : PROT_WRITE), MAP_SHARED,
				   fd, (off_t)offset);

	if (data == MAP_FAILED)
		return -errno;
	*area = (struct wm_aux_area){ ring->page, data, size };
	return 0;
}

void wm_aux_area_unmap(struct wm_aux_area *area)
{
	if (area->data)
		munmap((void *)area->data, area->size);
	*area = (struct wm_aux_area){};
}

/* From position up to head, or the last areaful of that. */
static struct wm_aux_segment between(const struct wm_aux_area *area, uint64_t position,
				     uint64_t head)
{
	size_t size = WM_MIN(head - position, (uint64_t)area->size);
	size_t at = (head - size) & (area->size - 1), first = WM_MIN(size, area->size - at);

	return (struct wm_aux_segment){
		head - size, { { area->data + at, first }, { area->data, size - first } }
	};
}

struct wm_aux_segment wm_aux_area_look(const struct wm_aux_area *area)
{
	return between(area, area->tail, wm_load_acquire(&area->page->aux_head));
}

/* The area starts as zeros, and no trace is padding for long. */
static bool is_written_past(const struct wm_aux_area *area, size_t head)
{
	enum { LONGEST_PADDING = 4096 };

	for (size_t at = head; at < WM_MIN(head + LONGEST_PADDING, area->size); at++)
		if (area->data[at])
			return true;
	return false;
}

/* Most drivers' heads only grow. Intel's is a place in the area, which does not tell the laps. */
struct wm_aux_segment wm_aux_area_look_back(const struct wm_aux_area *area)
{
	uint64_t head = wm_load_acquire(&area->page->aux_head);

	if (head < area->size && is_written_past(area, head))
		return between(area, head, head + area->size);
	return between(area, area->tail, head);
}

void wm_aux_area_release(struct wm_aux_area *area, const struct wm_aux_segment *segment)
{
	area->tail = segment->position + wm_aux_segment_size(segment);
	wm_store_release(&area->page->aux_tail, area->tail);
}

/*
 * Writes a ring as the kernel does, for ring/ring.h to read. One thread writes, but a signal
 * handler may interrupt it and write too. Only the writer whose record starts at the published
 * head publishes; it does so for those that interrupted it as well.
 *
 *	if (wm_ring_reserve(&writer, size, &at)) {
 *		fill(wm_ring_start_record(&writer, at, type, size));
 *		wm_ring_publish(&writer, at);
 *	}
 *
 * It is all inline and needs only libc, because it runs inside the programs that are recorded.
 */
#pragma once

#include "abi/mmap_page.h"
#include "abi/record.h"
#include "ring/barrier.h"

/* What wm_ring_reserve_first may take beyond the limit, even with signals at bad moments. */
enum { WM_RING_SLACK = 1024 };

struct wm_ring_writer {
	struct wm_mmap_page *page;
	uint8_t *data; /* its start is mapped again after its end, so that no record wraps */
	uint64_t mask; /* the size, a power of two, less one */
	uint64_t head; /* reserved so far */
	/* How far head may go. The owner raises it, up to the tail plus the size less the slack. */
	uint64_t limit;
};

/* How far the reader has come. */
WM_INLINE uint64_t wm_ring_tail(const struct wm_ring_writer *writer)
{
	return wm_load_acquire(&writer->page->data_tail);
}

WM_INLINE uint64_t wm_ring_head(const struct wm_ring_writer *writer)
{
	return wm_local_load(&writer->head);
}

WM_INLINE uint64_t wm_ring_published(const struct wm_ring_writer *writer)
{
	return wm_local_load(&writer->page->data_head);
}

/* Whether a record is under way, in the code that the caller has interrupted. */
WM_INLINE bool wm_ring_is_busy(const struct wm_ring_writer *writer)
{
	return wm_ring_head(writer) > wm_ring_published(writer);
}

/* Claims size bytes, a multiple of 8, unless they would pass the limit. */
static inline bool wm_ring_reserve(struct wm_ring_writer *writer, size_t size, uint64_t *at)
{
	do {
		*at = wm_ring_head(writer);
		if (*at + size > writer->limit)
			return false;
	} while (!wm_local_replace(&writer->head, *at, *at + size));
	return true;
}

WM_INLINE void wm_ring_publish_rest(struct wm_ring_writer *writer)
{
	/* The head is read first: if it is ahead, no handler can publish before we do. */
	for (uint64_t head; head = wm_ring_head(writer), head > wm_ring_published(writer);)
		wm_store_release(&writer->page->data_head, head);
}

static inline void wm_ring_publish(struct wm_ring_writer *writer, uint64_t at)
{
	wm_signal_fence();
	if (at == wm_ring_published(writer))
		wm_ring_publish_rest(writer);
}

/* False for a writer that is zeroed. */
WM_INLINE bool wm_ring_has_room(const struct wm_ring_writer *writer)
{
	return wm_ring_head(writer) < writer->limit;
}

/* A quicker pair for a few words, once there is room. It gives up if the ring is busy. */
WM_INLINE bool wm_ring_reserve_first(struct wm_ring_writer *writer, size_t size, uint64_t *at)
{
	const uint64_t *published = &writer->page->data_head;

	if (wm_unlikely(writer->head != *published))
		return false;
	/* A handler that runs before this publishes all it writes; one that runs after, nothing. */
	wm_local_add(&writer->head, size);
	*at = wm_local_load(published);
	return true;
}

WM_INLINE void wm_ring_publish_first(struct wm_ring_writer *writer, uint64_t end)
{
	wm_store_release(&writer->page->data_head, end);
	if (wm_unlikely(wm_ring_head(writer) != end))
		wm_ring_publish_rest(writer);
}

/* Puts the header of a reserved record, and returns where its body goes. */
WM_INLINE uint64_t *wm_ring_start_record(const struct wm_ring_writer *writer, uint64_t at,
					 uint32_t type, size_t size)
{
	struct wm_record_header header = { .type = type, .size = (uint16_t)size };
	uint64_t *record = (uint64_t *)(writer->data + (at & writer->mask));

	memcpy(record, &header, sizeof(header));
	return record + 1;
}

/*
 * Writes a ring as the kernel does, for ring/ring.h to read. One thread writes. A signal handler
 * that interrupts it may write too; the outermost writer then publishes for both.
 *
 *	wm_ring_enter(&writer);
 *	if (wm_ring_reserve(&writer, size, &at))
 *		wm_ring_put(&writer, &at, word); ...
 *	wm_ring_publish(&writer);
 *
 * It is all inline and needs only libc, because it runs inside the programs that are recorded.
 */
#pragma once

#include <sys/uio.h>

#include "abi/mmap_page.h"
#include "abi/record.h"
#include "ring/barrier.h"

struct wm_ring_writer {
	struct wm_mmap_page *page;
	uint8_t *data;
	uint64_t size;           /* a power of two */
	volatile uint64_t limit; /* how far head may go; the owner raises it, up to tail + size */
	uint64_t head;           /* reserved so far */
	volatile uint32_t depth; /* of writers at work */
};

/* How far the reader has come. */
WM_INLINE uint64_t wm_ring_tail(const struct wm_ring_writer *writer)
{
	return wm_load_acquire(&writer->page->data_tail);
}

WM_INLINE uint64_t wm_ring_head(const struct wm_ring_writer *writer)
{
	return __atomic_load_n(&writer->head, __ATOMIC_RELAXED);
}

WM_INLINE void wm_ring_enter(struct wm_ring_writer *writer)
{
	writer->depth++;
	wm_signal_fence();
}

/* Claims size bytes, a multiple of 8, unless they would pass the limit. */
WM_INLINE bool wm_ring_reserve(struct wm_ring_writer *writer, size_t size, uint64_t *at)
{
	do {
		*at = wm_ring_head(writer);
		if (wm_unlikely(*at + size > writer->limit))
			return false;
	} while (wm_unlikely(!wm_local_replace(&writer->head, *at, *at + size)));
	return true;
}

WM_INLINE void wm_ring_put(const struct wm_ring_writer *writer, uint64_t *at, uint64_t word)
{
	*(uint64_t *)(writer->data + (*at & (writer->size - 1))) = word;
	*at += sizeof(word);
}

WM_INLINE void wm_ring_put_header(const struct wm_ring_writer *writer, uint64_t *at, uint32_t type,
				  size_t size)
{
	struct wm_record_header header = { .type = type, .size = (uint16_t)size };
	uint64_t word;

	memcpy(&word, &header, sizeof(word));
	wm_ring_put(writer, at, word);
}

/* Where size reserved bytes lie. The second part is empty unless they wrap. */
WM_INLINE void wm_ring_locate(const struct wm_ring_writer *writer, uint64_t at, size_t size,
			      struct iovec parts[2])
{
	size_t offset = at & (writer->size - 1), first = WM_MIN(size, writer->size - offset);

	parts[0] = (struct iovec){ writer->data + offset, first };
	parts[1] = (struct iovec){ writer->data, size - first };
}

static inline void wm_ring_put_bytes(const struct wm_ring_writer *writer, uint64_t *at,
				     const void *bytes, size_t size)
{
	struct iovec parts[2];

	wm_ring_locate(writer, *at, size, parts);
	memcpy(parts[0].iov_base, bytes, parts[0].iov_len);
	memcpy(parts[1].iov_base, (const char *)bytes + parts[0].iov_len, parts[1].iov_len);
	*at += size;
}

/* Ends what wm_ring_enter began. */
WM_INLINE void wm_ring_publish(struct wm_ring_writer *writer)
{
	uint64_t head;

	wm_signal_fence();
	if (wm_unlikely(writer->depth > 1)) {
		writer->depth--;
		return;
	}
	/* A handler that ran before depth fell has left its records for us to publish. */
	do {
		writer->depth = 1;
		wm_signal_fence();
		head = wm_ring_head(writer);
		wm_store_release(&writer->page->data_head, head);
		wm_signal_fence();
		writer->depth = 0;
		wm_signal_fence();
	} while (wm_unlikely(head != wm_ring_head(writer)));
}

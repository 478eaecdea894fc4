/*
 * Reads a ring that follows the kernel's forward protocol: a control page, then a power of two of
 * bytes. The writer may be hostile: sizes come from the caller, and every position is masked.
 *
 *	wm_ring_look(&ring);
 *	while (wm_ring_next(&ring, scratch, &record) > 0)
 *		consume(record);
 *	wm_ring_release(&ring);
 */
#pragma once

#include "abi/mmap_page.h"
#include "abi/record.h"

struct wm_ring {
	struct wm_mmap_page *page;
	const uint8_t *data;
	size_t size;
	uint64_t head; /* as of the last look */
	uint64_t tail;
	uint64_t tail_at_look;
	uint64_t crest; /* the most that it can have held when it was last written */
};

/* Maps a page and size bytes, a power of two of pages, of fd. */
int wm_ring_map(struct wm_ring *ring, int fd, size_t size);
/* Read-only, which tells the kernel to overwrite. Read it with backward.h. */
int wm_ring_map_backward(struct wm_ring *ring, int fd, size_t size);
/* Accepts a ring that is zeroed. */
void wm_ring_unmap(struct wm_ring *ring);

/* Takes in what the writer has published. Returns how many bytes wait. */
uint64_t wm_ring_look(struct wm_ring *ring);
/*
 * Whether, as of the last look, the kernel may have dropped records of up to some size that it has
 * not told of. It tells with the next record that fits.
 */
bool wm_ring_may_owe_loss(const struct wm_ring *ring, size_t record_size);
/*
 * Gives the next record as of the last look: 1, or 0 at the end. It lasts until the release, or
 * until the next call if it wrapped and was joined in scratch (WM_RECORD_MAX_SIZE bytes). Nonsense
 * in the ring gives -EBADMSG, and all that waited is skipped.
 */
int wm_ring_next(struct wm_ring *ring, uint8_t *scratch, struct wm_bytes *record);
/* Lets the writer reuse the space of the records taken so far. */
void wm_ring_release(struct wm_ring *ring);
/* The same, only up to a position that is no further than the tail. */
void wm_ring_release_to(struct wm_ring *ring, uint64_t position);

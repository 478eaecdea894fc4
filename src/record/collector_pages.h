/*
 * The memory of signpost rings. Thousands of them must not each fill up in time, so they give
 * their pages back as they are read. A few busy ones stay resident instead, and take no faults.
 */
#pragma once

#include "record/collector_batch.h"

struct wm_held_ring {
	struct wm_target_ring source;
	uint64_t accepted; /* when */
	uint64_t released;
	uint64_t filled; /* how far it has pages */
	bool resident;
};

/* resident_rings counts them for the whole collector. */
void wm_held_ring_release(struct wm_held_ring *held, size_t *resident_rings);
void wm_held_ring_unmap(struct wm_held_ring *held, size_t *resident_rings);
/* Tells a writer that lives on to stop. It keeps the ring mapped, but gets the memory back. */
void wm_held_ring_close(struct wm_held_ring *held);

/*
 * Reads a ring that the kernel overwrites (write_backward). Its head moves down, so the records
 * from the head upwards run from the newest to the oldest. Pause the event's output meanwhile.
 */
#pragma once

#include "ring/ring.h"

struct wm_backward_walk {
	const struct wm_ring *ring;
	uint64_t head;
	uint64_t walked;
	uint64_t limit;
};

/* largest is the size of the largest record that the events can write. */
struct wm_backward_walk wm_backward_begin(const struct wm_ring *ring, size_t largest);
/* Gives the next older record, as wm_ring_next would. */
bool wm_backward_next(struct wm_backward_walk *walk, uint8_t *scratch, struct wm_bytes *record);

/*
 * Reads the AUX area that hardware writes a trace into: a second ring, of plain bytes, whose head
 * and tail lie in the control page of an ordinary one.
 */
#pragma once

#include "ring/ring.h"

struct wm_aux_area {
	struct wm_mmap_page *page;
	const uint8_t *data;
	size_t size;
	uint64_t tail;
};

/* A segment of the trace, in two parts if it wraps. */
struct wm_aux_segment {
	uint64_t position;
	struct wm_bytes parts[2];
};

/*
 * Maps size bytes, a power of two of pages, for the tracing event fd whose records go to ring. An
 * area to overwrite is never full: the trace goes round and round.
 */
int wm_aux_area_map(struct wm_aux_area *area, const struct wm_ring *ring, int fd, size_t size,
		    bool overwrite);
/* Accepts an area that is zeroed. */
void wm_aux_area_unmap(struct wm_aux_area *area);

/* What has been published since the last release. It lasts until the next one. */
struct wm_aux_segment wm_aux_area_look(const struct wm_aux_area *area);
/* What an overwritten area holds, as far as can be told since the last release. Stop it first. */
struct wm_aux_segment wm_aux_area_look_back(const struct wm_aux_area *area);
void wm_aux_area_release(struct wm_aux_area *area, const struct wm_aux_segment *segment);

static inline size_t wm_aux_segment_size(const struct wm_aux_segment *segment)
{
	return segment->parts[0].size + segment->parts[1].size;
}

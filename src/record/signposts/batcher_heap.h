/* Turns the heap library's records, which may hold anything, into batches
 * (perfdata/payload/heap.h). */
#pragma once

#include "record/signposts/batcher.h"

/* False if it makes no sense. */
bool wm_batcher_read_heap(struct wm_batcher *batcher, const struct wm_writer_info *writer,
			  enum wm_ring_record type, struct wm_cursor *cur);
/* Sends what is left of a writer's records, and word of those that were dropped. */
void wm_batcher_end_heap(struct wm_batcher *batcher, const struct wm_writer_info *writer);

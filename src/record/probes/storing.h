/* Hands what probes have found to the batcher, to be stored as signposts and allocations. */
#pragma once

#include "record/probes/inbox.h"
#include "record/probes/pairing.h"
#include "record/signposts/batcher.h"

/* Empties the pairing's list. */
void wm_store_spans(struct wm_pairing *pairing, struct wm_batcher *batcher);
/* The allocations and frees among the hits, and that so many more were lost. */
void wm_store_blocks(const struct wm_hits *hits, uint64_t lost, struct wm_batcher *batcher);
/* Says that the heap is recorded from now on. */
void wm_store_heap_start(int32_t pid, struct wm_batcher *batcher);
/* pid is any process of the target. */
void wm_store_skipped(int32_t pid, uint64_t signposts, struct wm_batcher *batcher);

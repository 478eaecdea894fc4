/*
 * The order of a perfcore's malloc and free events. Threads' batches are not stored in the order of
 * time, but a reader pairs events by their position: so each free must follow its own malloc.
 */
#pragma once

#include "base/table.h"
#include "perfdata/payload/heap.h"

/* Zero-initialised is empty. */
typedef WM_TABLE(struct wm_perfcore_block {
	struct wm_perfcore_address {
		uint64_t address;
		int64_t pid;
	} key;
	uint64_t time; /* of the latest item for this address */
	bool is_live;
}) wm_perfcore_blocks;

/* The events to write for an item, in this order. */
enum { WM_PERFCORE_FREE = 1, WM_PERFCORE_MALLOC = 2, WM_PERFCORE_FREE_AFTER = 4 };

/* Returns those bits, or -ENOMEM. */
int wm_perfcore_heap_events(wm_perfcore_blocks *blocks, int32_t pid,
			    const struct wm_heap_item *item);

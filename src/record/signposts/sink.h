/* What a collector gives out. */
#pragma once

#include "base/error.h"
#include "unwind/unwind.h"

/* A sample of the payload event. It lasts until the sink returns. */
struct wm_collected {
	int32_t pid;
	int32_t tid;   /* -1 for a thread in another pid namespace that died too soon to be found */
	uint64_t time; /* no earlier than the start of the pass before this one */
	struct wm_bytes payload;
	/* NULL but for an allocation, or a mark with a stack. */
	const struct wm_snapshot *snapshot;
	bool is_probed; /* the snapshot begins in the caller, not inside the library */
};

struct wm_collector_sink {
	/* False if there is no room: the signposts then count as dropped. */
	bool (*take)(void *context, const struct wm_collected *collected);
	void *context;
	/* Optional. While it is true, the heap's pools are left to fill: their writers adapt. */
	bool (*is_crowded)(void *context);
};

struct wm_heap_totals {
	uint64_t processes; /* that have the library */
	uint64_t allocations;
	uint64_t dropped; /* allocations and frees */
};

struct wm_collector_totals {
	uint64_t signposts; /* a span is two */
	uint64_t dropped;
	struct wm_heap_totals heap;
};

/* Turns the records of signpost rings, which may hold anything, into batches to be stored. */
#pragma once

#include "base/table.h"
#include "perfdata/signposts.h"
#include "record/collector.h"
#include "record/collector_clock.h"
#include "record/collector_tids.h"
#include "ring/ring.h"

/* A ring, and whose it is. */
struct wm_source {
	struct wm_ring ring;
	int32_t pid;
	int32_t tid;
	int32_t own_pid; /* as the process knows itself; differs in another pid namespace */
	bool ticks;      /* its times are the CPU's counter */
	uint64_t dropped;
};

struct wm_batcher {
	struct wm_collector_sink sink;
	struct wm_tick_clock clock;
	struct wm_tid_map tids;
	uint64_t started; /* signposts' times are forced between this and now */
	uint64_t now;
	uint64_t floor; /* the earliest time that a sample may have */

	WM_TABLE(struct wm_site_key { uint64_t key; }) sites; /* a site's number is its index + 1 */
	bool too_many_sites;
	struct wm_out new_sites; /* a payload that the sink has yet to take */

	struct wm_out payload;
	struct wm_batch batch;
	uint64_t batch_count;
	uint64_t batch_dropped;
	uint64_t batch_earliest;

	uint64_t unreported; /* drops that no stored batch tells of yet */
	struct wm_collector_totals totals;
	uint8_t scratch[WM_RECORD_MAX_SIZE];
};

void wm_batcher_init(struct wm_batcher *batcher, struct wm_collector_sink sink,
		     struct wm_anchor now);
void wm_batcher_free(struct wm_batcher *batcher);

/* Starts a pass, after a look at every ring. */
void wm_batcher_advance(struct wm_batcher *batcher, struct wm_anchor now, uint64_t floor);
/* Reads a ring up to the last look, and does not release it. */
void wm_batcher_read(struct wm_batcher *batcher, struct wm_source *source);

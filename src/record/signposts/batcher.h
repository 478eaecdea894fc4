/* Turns the records of signpost streams, which may hold anything, into batches to be stored. */
#pragma once

#include "base/table.h"
#include "perfdata/payload/heap.h"
#include "perfdata/payload/signposts.h"
#include "record/signposts/sink.h"
#include "record/signposts/tick_clock.h"
#include "record/signposts/tid_map.h"
#include "signpost/protocol.h"

/* The thread that writes a stream or a ring. */
struct wm_writer_info {
	int32_t pid;
	int32_t tid;
	int32_t own_pid;      /* as the process knows itself; differs in another pid namespace */
	bool ticks;           /* its times are the CPU's counter */
	bool is_heap;         /* it tells of allocations, and of nothing else */
	bool is_probed;       /* its snapshots begin in the caller, not in the library */
	int64_t clock_offset; /* of its time namespace */
	uint64_t dropped;
	uint64_t exec_time; /* the process's latest */
	uint64_t series;    /* of stacks, by the batcher's count; 0 before the first */
};

struct wm_heap_batch {
	struct wm_out payload; /* empty between two batches */
	struct wm_heap_item last;
	uint64_t first_time;
	uint64_t count;
	uint64_t allocations;
	uint64_t dropped;    /* that it tells of */
	uint64_t unreported; /* drops that no batch tells of yet */
};

struct wm_batcher {
	struct wm_collector_sink sink;
	struct wm_tick_clock clock;
	struct wm_tid_map tids;
	uint64_t started; /* signposts' times are forced between this and now */
	uint64_t now;
	uint64_t floor;      /* the earliest time that a sample may have */
	uint64_t not_before; /* earlier signposts and allocations are passed over */

	WM_TABLE(struct wm_site_key { uint64_t key; }) sites; /* a site's number is its index + 1 */
	bool too_many_sites;
	struct wm_out new_sites; /* a payload that the sink has yet to take */

	struct wm_out payload;
	struct wm_batch batch;
	uint64_t batch_count;
	uint64_t batch_dropped;
	uint64_t batch_earliest;

	struct wm_label_batch {
		struct wm_out payload; /* empty between two batches */
		struct wm_batch last;
		uint64_t count;
		uint64_t earliest;
	} labels;

	uint64_t unreported; /* drops that no stored batch tells of yet */
	struct wm_heap_batch heap;
	struct wm_out stack_payload;
	uint64_t series; /* of stacks, in all streams */
	struct wm_collector_totals totals;
};

void wm_batcher_init(struct wm_batcher *batcher, struct wm_collector_sink sink,
		     struct wm_anchor now);
void wm_batcher_free(struct wm_batcher *batcher);

/* Starts a pass, after a look at every stream. */
void wm_batcher_advance(struct wm_batcher *batcher, struct wm_anchor now, uint64_t floor);
/* Whether the writer's records are better left where they are, for now. */
bool wm_batcher_must_wait(const struct wm_batcher *batcher, const struct wm_writer_info *writer);
void wm_batcher_take(struct wm_batcher *batcher, struct wm_writer_info *writer,
		     struct wm_bytes record);
/* dropped is the writer's own count, ever. */
void wm_batcher_note_drops(struct wm_batcher *batcher, struct wm_writer_info *writer,
			   uint64_t dropped);

/* These five are for what comes in no stream. The first gives 0 if the site has no room. */
uint32_t wm_batcher_site(struct wm_batcher *batcher, const struct wm_writer_info *writer,
			 const struct wm_site *site);
void wm_batcher_add(struct wm_batcher *batcher, const struct wm_writer_info *writer,
		    const struct wm_signpost *signpost);
/* Takes at most WM_LABEL_MAX bytes of text, and none from a NUL on. */
void wm_batcher_add_label(struct wm_batcher *batcher, const struct wm_writer_info *writer,
			  uint64_t span, uint64_t time, struct wm_bytes text);
/* For signposts that are known to be missing, and that the caller explains. */
void wm_batcher_note_skipped(struct wm_batcher *batcher, uint64_t count);
/* Only an allocation can have a snapshot. */
void wm_batcher_add_heap(struct wm_batcher *batcher, const struct wm_writer_info *writer,
			 const struct wm_heap_item *item, const struct wm_snapshot *snapshot);

/* Before the records of another writer. */
void wm_batcher_flush(struct wm_batcher *batcher, const struct wm_writer_info *writer);

void wm_batcher_drop(struct wm_batcher *batcher, const struct wm_writer_info *writer,
		     uint64_t count);

#include "record/signposts/batcher_heap.h"

/* What may go with the largest stack in one record; and alone. */
#define BESIDE_STACK_MAX 512
#define BATCH_SIZE WM_KIB(48)

static void send_batch(struct wm_batcher *batcher, const struct wm_writer_info *writer,
		       const struct wm_snapshot *snapshot)
{
	struct wm_heap_batch *batch = &batcher->heap;
	uint64_t time = WM_MAX(WM_MIN(batch->last.time, batcher->now), batcher->floor + 1);

	if (!batch->payload.size)
		return;
	/* So late, the stack would be unwound with the mappings of the program that came next. */
	if (batch->last.time < writer->exec_time && writer->exec_time <= time)
		snapshot = NULL;
	if (wm_batcher_send(batcher, writer, &batch->payload, time, snapshot)) {
		batcher->totals.heap.allocations += batch->last.kind == WM_HEAP_ALLOCATED;
	} else {
		wm_batcher_drop(batcher, writer, batch->count);
		batch->unreported += batch->dropped;
	}
	batch->payload.size = batch->count = batch->dropped = 0;
}

static void add(struct wm_batcher *batcher, const struct wm_heap_item *item)
{
	struct wm_heap_batch *batch = &batcher->heap;

	if (item->time < batcher->not_before)
		return;
	if (!batch->payload.size) {
		batch->last = (struct wm_heap_item){};
		wm_payload_begin(&batch->payload, WM_PAYLOAD_HEAP, WM_HEAP_VERSION);
	}
	wm_heap_encode(&batch->payload, &batch->last, item);
	batch->last.kind = item->kind;
	if (item->kind == WM_HEAP_DROPPED)
		batch->dropped = item->size;
	else
		batch->count++;
}

static bool read_allocation(struct wm_batcher *batcher, const struct wm_writer_info *writer,
			    struct wm_heap_item *item, struct wm_cursor *cur)
{
	struct wm_snapshot snapshot;

	item->size = wm_cursor_u64(cur);
	item->interval = wm_cursor_u64(cur);
	if (cur->overrun)
		return false;

	bool has_stack = wm_read_snapshot(cur, &snapshot);

	snapshot.stack.size = WM_MIN(snapshot.stack.size, WM_STACK_COPY_MAX);
	if (batcher->heap.payload.size > BESIDE_STACK_MAX)
		send_batch(batcher, writer, NULL);
	add(batcher, item);
	send_batch(batcher, writer, has_stack ? &snapshot : NULL);
	return true;
}

bool wm_batcher_read_heap(struct wm_batcher *batcher, const struct wm_writer_info *writer,
			  enum wm_ring_record type, struct wm_cursor *cur)
{
	struct wm_heap_item item = { .kind = type == WM_RING_ALLOCATION ? WM_HEAP_ALLOCATED
					     : type == WM_RING_FREE     ? WM_HEAP_FREED
									: WM_HEAP_STARTED };

	item.time = wm_cursor_u64(cur) - (uint64_t)writer->clock_offset;
	item.address = wm_cursor_u64(cur);
	if (type == WM_RING_ALLOCATION)
		return read_allocation(batcher, writer, &item, cur);
	if (cur->overrun)
		return false;
	batcher->totals.heap.processes += type == WM_RING_HEAP;
	add(batcher, &item);
	if (batcher->heap.payload.size >= BATCH_SIZE)
		send_batch(batcher, writer, NULL);
	return true;
}

void wm_batcher_end_heap(struct wm_batcher *batcher, const struct wm_writer_info *writer)
{
	struct wm_heap_batch *batch = &batcher->heap;

	if (batch->unreported)
		add(batcher, &(struct wm_heap_item){ WM_HEAP_DROPPED, batcher->now,
						     .size = batch->unreported });
	batch->unreported = 0;
	send_batch(batcher, writer, NULL);
}

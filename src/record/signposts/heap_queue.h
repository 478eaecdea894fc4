/*
 * Holds batches of allocations back, and gives them out in parts as the recording's time passes. So
 * none reaches across a new mapping, a thread's new name or the end of a file. A numbered stack is
 * written just before its first use in each file.
 */
#pragma once

#include "base/table.h"
#include "base/text/units.h"
#include "perfdata/payload/heap.h"
#include "record/synthesize.h"

/* Empty if zeroed but for its first three members. */
struct wm_heap_queue {
	struct wm_record_sink sink; /* takes samples with the times of their last items */
	bool has_segments;
	struct wm_out payload;

	WM_VEC(struct wm_held_batch {
		int32_t pid;
		int32_t tid;
		uint8_t *bytes;
		struct wm_cursor rest;
		struct wm_heap_item next;
	}) batches;
	WM_TABLE(struct wm_numbered_stack {
		uint64_t key;
		uint64_t ip;
		wm_word *chain;
		size_t count;
		uint64_t last_used;
		uint64_t written_in; /* a segment, from 1 */
	}) stacks;
	uint64_t past_segments;
	uint64_t released_until;
	uint64_t swept_at;
};

void wm_heap_queue_free(struct wm_heap_queue *queue);

/* Takes a sample with a heap payload, whose stack has been unwound if it had one. */
int wm_heap_queue_take(struct wm_heap_queue *queue, struct wm_record *record);
/* Gives out the items that are earlier than until. */
int wm_heap_queue_release(struct wm_heap_queue *queue, uint64_t until);

/* Whether it should do so before this record: for any change, and else each millisecond. */
static inline bool wm_heap_queue_is_due(const struct wm_heap_queue *queue,
					const struct wm_record *record)
{
	return queue->batches.count &&
	       (record->sample.time >= queue->released_until + WM_MS ||
		(record->header.type != WM_RECORD_SAMPLE && !wm_is_switch(record->header)));
}

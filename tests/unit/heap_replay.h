/* Passes batches through a heap queue, and aborts if what comes out breaks a promise. */
#pragma once

#include "record/signposts/heap_queue.h"

#define PROMISE(condition) ((condition) ? (void)0 : abort())

struct replay {
	struct wm_heap_queue queue;
	uint64_t until;
	WM_VEC(struct wm_heap_item) items;
	WM_TABLE(struct given_stack { uint64_t key; }) given; /* in this segment */
	size_t unknown;                                       /* uses of stacks that were not */
};

/* Each stack's chain is its own number. */
static inline int take_replayed(void *context, struct wm_record *record)
{
	struct replay *replay = context;
	struct wm_payload payload = wm_payload_of(record->sample.raw);
	struct wm_heap_item item = {};
	int rc;

	PROMISE(wm_is_readable_heap(payload) && record->sample.time < replay->until);
	while ((rc = wm_heap_decode(&payload.body, &item)) > 0) {
		PROMISE(item.time < replay->until);
		if (record->sample.callchain.count) {
			PROMISE(record->sample.callchain.items[0] == item.stack);
			PROMISE(wm_table_put(&replay->given, &item.stack));
			continue;
		}
		replay->unknown += item.is_numbered && !wm_table_get(&replay->given, &item.stack);
		PROMISE(wm_vec_push(&replay->items, item));
	}
	PROMISE(rc == 0);
	return 0;
}

static inline void replay_begin(struct replay *replay, bool has_segments)
{
	*replay = (struct replay){ { { take_replayed, replay }, has_segments, WM_OUT_MEMORY } };
}

static inline void replay_free(struct replay *replay)
{
	wm_heap_queue_free(&replay->queue);
	wm_vec_free(&replay->items);
	wm_table_free(&replay->given);
}

static inline void replay_take(struct replay *replay, struct wm_bytes payload, uint64_t time)
{
	struct wm_record record = wm_synthesize(WM_RECORD_SAMPLE, WM_MODE_USER, 1, 1, time);
	struct wm_cursor body = wm_payload_of(payload).body;
	struct wm_heap_item first = {};

	wm_heap_decode(&body, &first);
	record.sample.raw = payload;
	record.sample.callchain = (struct wm_words){ &first.stack, first.kind == WM_HEAP_STACK };
	PROMISE(wm_heap_queue_take(&replay->queue, &record) == 0);
}

static inline void replay_until(struct replay *replay, uint64_t time, bool ends_segment)
{
	replay->until = time;
	PROMISE(wm_heap_queue_release(&replay->queue, time) == 0);
	if (ends_segment && replay->queue.has_segments) {
		replay->queue.past_segments++;
		wm_table_free(&replay->given);
	}
}

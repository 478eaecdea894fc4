/*
 * Puts records in time order. They arrive as a few sorted runs, a ring at a time, so a merge of
 * the runs does it. Equal times keep their order of arrival. Zero-initialised is empty.
 *
 * Push some, release those up to a time, pop until there is none, and push again.
 */
#pragma once

#include "base/memory.h"
#include "base/vec.h"

struct wm_queued {
	uint64_t time;
	const uint8_t *data;
	uint32_t size;
	uint32_t event : 31;
	uint32_t owned : 1; /* data is from malloc, and the queue frees it */
	uint64_t hash;      /* of a sample's chain, if the reader has worked it out; else 0 */
};

typedef WM_VEC(struct wm_queued) wm_queued_vec;

/* Frees the vector, and the data that its records own. */
void wm_queued_free(wm_queued_vec *records);

struct wm_order {
	wm_queued_vec queue;
	wm_queued_vec scratch;
	wm_u32_vec run_starts; /* of each run but the first */
	size_t popped;
	size_t released;
	size_t owned_bytes;
};

void wm_order_free(struct wm_order *order);

/* Takes over owned data, even on failure. */
WM_INLINE bool wm_order_push(struct wm_order *order, struct wm_queued record)
{
	size_t count = order->queue.count;
	bool in_run = !count || order->queue.items[count - 1].time <= record.time;

	if (wm_unlikely(!wm_vec_reserve(&order->queue, count + 1) ||
			(!in_run && !wm_vec_push(&order->run_starts, (uint32_t)count)))) {
		if (record.owned)
			free((void *)record.data);
		return false;
	}
	order->queue.items[order->queue.count++] = record;
	if (record.owned)
		order->owned_bytes += record.size;
	return true;
}

/* Makes the records up to a time ready, and at least the oldest least of all. */
bool wm_order_release(struct wm_order *order, uint64_t time, size_t least);
/* Frees the records that were popped. Call it before pushing again. */
void wm_order_discard(struct wm_order *order);

/*
 * The start of a record has its fields and the top of any stack copy; the end has the copy's size.
 */
WM_INLINE void wm_queued_prefetch(const struct wm_queued *record)
{
	enum { LARGE = 2048, TOP = 1536 };

	__builtin_prefetch(record->data);
	__builtin_prefetch(record->data + WM_MIN(record->size, WM_CACHE_LINE));
	__builtin_prefetch(record->data + record->size - 1);
	for (size_t at = 2 * WM_CACHE_LINE; record->size > LARGE && at < TOP; at += WM_CACHE_LINE)
		__builtin_prefetch(record->data + at);
}

/* The hash of a record that will be popped by the time that a prefetch arrives; or 0. */
WM_INLINE uint64_t wm_order_coming_hash(const struct wm_order *order)
{
	enum { AHEAD = 8 };

	return order->popped + AHEAD < order->released
		       ? order->queue.items[order->popped + AHEAD].hash
		       : 0;
}

/* The next ready record, which lasts until the discard; or NULL. */
WM_INLINE const struct wm_queued *wm_order_pop(struct wm_order *order)
{
	enum { AHEAD = 20 };

	/* A round can be larger than the cache, so by now its records may be cold again. */
	if (order->popped + AHEAD < order->released)
		wm_queued_prefetch(&order->queue.items[order->popped + AHEAD]);
	return order->popped < order->released ? &order->queue.items[order->popped++] : NULL;
}

#include "perfdata/read/order.h"

static void merge(const struct wm_queued *from, size_t start, size_t middle, size_t end,
		  struct wm_queued *to)
{
	size_t left = start, right = middle;

	to += start;
	while (left < middle && right < end)
		*to++ = from[right].time < from[left].time ? from[right++] : from[left++];
	memcpy(to, from + left, (middle - left) * sizeof(*to));
	memcpy(to + (middle - left), from + right, (end - right) * sizeof(*to));
}

/* Merges the runs in pairs, which halves their number. */
static void merge_pairs(struct wm_order *order)
{
	wm_u32_vec *starts = &order->run_starts;
	wm_queued_vec merged = order->scratch;
	size_t count = order->queue.count, kept = 0;

	for (size_t start = 0, next = 0; start < count; next += 2) {
		size_t middle = next < starts->count ? starts->items[next] : count;
		size_t end = next + 1 < starts->count ? starts->items[next + 1] : count;

		merge(order->queue.items, start, middle, end, merged.items);
		if (end < count)
			starts->items[kept++] = (uint32_t)end;
		start = end;
	}
	starts->count = kept;
	merged.count = count;
	order->scratch = order->queue;
	order->queue = merged;
}

bool wm_order_release(struct wm_order *order, uint64_t time, size_t least)
{
	while (order->run_starts.count) {
		if (!wm_vec_reserve(&order->scratch, order->queue.count))
			return false;
		merge_pairs(order);
	}

	size_t due = wm_vec_count_up_to(&order->queue, time, time);

	order->released = WM_MIN(WM_MAX(due, least), order->queue.count);
	return true;
}

void wm_order_discard(struct wm_order *order)
{
	for (size_t i = 0; i < order->popped && order->owned_bytes; i++) {
		const struct wm_queued *record = &order->queue.items[i];

		if (record->owned) {
			order->owned_bytes -= record->size;
			free((void *)record->data);
		}
	}
	wm_vec_erase(&order->queue, 0, order->popped);
	order->popped = order->released = 0;
}

void wm_queued_free(wm_queued_vec *records)
{
	wm_vec_each(record, records)
		if (record->owned)
			free((void *)record->data);
	wm_vec_free(records);
}

void wm_order_free(struct wm_order *order)
{
	wm_queued_free(&order->queue);
	wm_vec_free(&order->scratch);
	wm_vec_free(&order->run_starts);
}

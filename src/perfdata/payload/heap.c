#include "perfdata/payload/heap.h"

#include <errno.h>

static bool has_address(uint64_t kind)
{
	return kind == WM_HEAP_ALLOCATED || kind == WM_HEAP_FREED;
}

static bool has_size(uint64_t kind)
{
	return kind == WM_HEAP_ALLOCATED || kind == WM_HEAP_DROPPED;
}

void wm_heap_encode(struct wm_out *out, struct wm_heap_item *previous,
		    const struct wm_heap_item *item)
{
	wm_out_varint(out, item->kind);
	wm_out_varint(out, wm_zigzag(item->time - previous->time));
	previous->time = item->time;
	if (has_address(item->kind)) {
		wm_out_varint(out, wm_zigzag(item->address - previous->address));
		previous->address = item->address;
	}
	if (has_size(item->kind))
		wm_out_varint(out, item->size);
	if (item->kind == WM_HEAP_ALLOCATED)
		wm_out_varint(out, item->interval);
}

int wm_heap_decode(struct wm_cursor *body, struct wm_heap_item *item)
{
	uint64_t kind = wm_payload_next(body);

	if (!kind)
		return body->overrun ? -EBADMSG : 0;
	if (kind > WM_HEAP_DROPPED)
		return -EBADMSG;
	item->kind = kind;
	item->time += wm_unzigzag(wm_cursor_varint(body));
	item->address += has_address(kind) ? wm_unzigzag(wm_cursor_varint(body)) : 0;
	item->size = has_size(kind) ? wm_cursor_varint(body) : 0;
	item->interval = kind == WM_HEAP_ALLOCATED ? wm_cursor_varint(body) : 0;
	return body->overrun ? -EBADMSG : 1;
}

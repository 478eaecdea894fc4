#include "perfdata/payload/heap.h"

#include <errno.h>

/* How an allocation with a numbered stack is stored; other items have their kind as their type. */
enum { NUMBERED = WM_HEAP_STACK + 1 };
enum { MOST_NUMBERS = 5 }; /* in an item */

static bool has_address(uint64_t kind)
{
	return kind == WM_HEAP_ALLOCATED || kind == WM_HEAP_FREED;
}

static bool has_size(uint64_t kind)
{
	return kind == WM_HEAP_ALLOCATED || kind == WM_HEAP_DROPPED;
}

WM_INLINE char *put_change(char *to, uint64_t *previous, uint64_t value)
{
	uint64_t change = value - *previous;

	*previous = value;
	return wm_put_varint(to, wm_zigzag(change));
}

void wm_heap_encode(struct wm_out *out, struct wm_heap_item *previous,
		    const struct wm_heap_item *item)
{
	char *to = wm_out_claim(out, (size_t)MOST_NUMBERS * WM_VARINT_MAX);

	if (!to)
		return;
	to = wm_put_varint(to, item->is_numbered ? NUMBERED : item->kind);
	to = put_change(to, &previous->time, item->time);
	if (has_address(item->kind))
		to = put_change(to, &previous->address, item->address);
	if (has_size(item->kind))
		to = wm_put_varint(to, item->size);
	if (item->is_numbered || item->kind == WM_HEAP_STACK)
		to = put_change(to, &previous->stack, item->stack);
	else if (item->kind == WM_HEAP_ALLOCATED)
		to = wm_put_varint(to, item->interval);
	out->size = (size_t)(to - out->data);
}

WM_INLINE int decode(struct wm_cursor *body, struct wm_heap_item *item)
{
	uint64_t type = wm_payload_next(body), kind = type == NUMBERED ? WM_HEAP_ALLOCATED : type;

	if (!type)
		return body->overrun ? -EBADMSG : 0;
	if (type > NUMBERED)
		return -EBADMSG;
	item->kind = kind;
	item->is_numbered = type == NUMBERED;
	item->time += wm_unzigzag(wm_cursor_varint(body));
	item->address += has_address(kind) ? wm_unzigzag(wm_cursor_varint(body)) : 0;
	item->size = has_size(kind) ? wm_cursor_varint(body) : 0;
	item->interval = type == WM_HEAP_ALLOCATED ? wm_cursor_varint(body) : type == NUMBERED;
	item->stack += type >= WM_HEAP_STACK ? wm_unzigzag(wm_cursor_varint(body)) : 0;
	return body->overrun ? -EBADMSG : 1;
}

/* Through a copy of the cursor, which can stay in registers. */
__attribute__((flatten)) int wm_heap_decode(struct wm_cursor *body, struct wm_heap_item *item)
{
	struct wm_cursor cur = *body;
	int rc = decode(&cur, item);

	*body = cur;
	return rc;
}

/*
 * Allocations and frees as they are stored: a kind of payload (see payload.h), laid out in
 * docs/file-format.md. A batch is from one thread. An allocation's stack is the sample's call
 * chain, or one that an earlier sample has given a number. Batches of different threads overlap in
 * time, and may come late: only the items' own times give their order.
 */
#pragma once

#include "perfdata/payload/payload.h"

enum { WM_HEAP_VERSION = 2 }; /* the first had no numbered stacks */

enum wm_heap_kind {
	WM_HEAP_ALLOCATED = 1,
	WM_HEAP_FREED,
	WM_HEAP_STARTED, /* a process has the library */
	WM_HEAP_DROPPED,
	WM_HEAP_STACK, /* numbers the sample's call chain; it is alone in its batch */
};

struct wm_heap_item {
	enum wm_heap_kind kind;
	uint64_t time;
	uint64_t address;  /* ALLOCATED and FREED */
	uint64_t size;     /* of the block; or how many items were DROPPED */
	uint64_t interval; /* ALLOCATED: a smaller block was taken with probability size / this */
	uint64_t stack;    /* a number, for a STACK and where is_numbered */
	bool is_numbered;  /* ALLOCATED, with an interval of 1 */
};

static inline bool wm_is_readable_heap(struct wm_payload payload)
{
	return payload.kind == WM_PAYLOAD_HEAP && payload.version &&
	       payload.version <= WM_HEAP_VERSION;
}

/* The bytes that a sampled block stands for. */
static inline uint64_t wm_bytes_sampled(uint64_t size, uint64_t interval)
{
	return size ? WM_MAX(size, interval) : 0;
}

/* previous is the batch's item before, or zeroed, and becomes this one. */
void wm_heap_encode(struct wm_out *out, struct wm_heap_item *previous,
		    const struct wm_heap_item *item);
/* 1 for an item, 0 at the end, or -EBADMSG. item holds the one before, or is zeroed. */
int wm_heap_decode(struct wm_cursor *body, struct wm_heap_item *item);

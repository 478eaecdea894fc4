/*
 * An outlet is a thread's ring and what it needs to write there. A thread takes over the
 * outlet of one that has died before it makes another, so that short threads need little memory
 * and no destructor.
 *
 *	struct wm_outlet *outlet = wm_outlet_enter();
 *	if (outlet) {
 *		if (wm_outlet_reserve(outlet, type, size, &at)) ...
 *		wm_ring_publish(&outlet->ring);
 *	}
 */
#pragma once

#include "ring/writer.h"
#include "signpost/process.h"

struct wm_outlet {
	struct wm_ring_writer ring;
	uint32_t token; /* of the recorder that has the ring; 0 without one */
	int32_t tid;
	uint64_t next_span;
	uint64_t tail_seen; /* where the recorder last was, */
	uint64_t seen_at;   /* and since when */
	uint64_t failed_at; /* when a ring last could not be made */
} __attribute__((aligned(64)));

/* In a library opened with dlopen, glibc's other models call malloc at a thread's first access. */
#ifdef __GLIBC__
#define WM_THREAD_LOCAL _Thread_local __attribute__((tls_model("initial-exec")))
#else
#define WM_THREAD_LOCAL _Thread_local
#endif

extern WM_THREAD_LOCAL struct wm_outlet *wm_own_outlet;

/* The slow halves of the functions below. */
struct wm_outlet *wm_outlet_start(void);
bool wm_outlet_make_room(struct wm_outlet *outlet, size_t size);

/* NULL if nothing records, or if the signpost has been counted as dropped. */
WM_INLINE struct wm_outlet *wm_outlet_enter(void)
{
	struct wm_outlet *outlet = wm_own_outlet;
	uint32_t token = wm_process_peek();

	if (!token)
		return NULL;
	if (wm_unlikely(!outlet || outlet->token != token) && !(outlet = wm_outlet_start()))
		return NULL;
	wm_ring_enter(&outlet->ring);
	return outlet;
}

/* Claims a record of size bytes, and puts its header. False if the ring is full. */
WM_INLINE bool wm_outlet_reserve(struct wm_outlet *outlet, enum wm_ring_record type, size_t size,
				 uint64_t *at)
{
	while (wm_unlikely(!wm_ring_reserve(&outlet->ring, size, at)))
		if (!wm_outlet_make_room(outlet, size))
			return false;
	wm_ring_put_header(&outlet->ring, at, type, size);
	return true;
}

WM_INLINE struct wm_signpost_page *wm_outlet_page(const struct wm_outlet *outlet)
{
	return (struct wm_signpost_page *)outlet->ring.page;
}

WM_INLINE bool wm_token_wants_ticks(uint32_t token)
{
	return WM_HAVE_TICKS && token & WM_TOKEN_TICKS;
}

WM_INLINE uint64_t wm_outlet_time(const struct wm_outlet *outlet)
{
	return wm_likely(wm_token_wants_ticks(outlet->token)) ? wm_ticks() : wm_now();
}

WM_INLINE void wm_outlet_drop(struct wm_outlet *outlet)
{
	wm_local_add(&wm_outlet_page(outlet)->dropped, 1);
}

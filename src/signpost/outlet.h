/*
 * An outlet is a thread's ring and what it needs to write there. A thread takes over the
 * outlet of one that has died before it makes another, so that short threads need little memory
 * and no destructor.
 *
 *	struct wm_outlet *outlet = wm_outlet_get();
 *	if (outlet && (body = wm_outlet_reserve(outlet, type, size, &at))) {
 *		fill(body);
 *		wm_ring_publish(&outlet->ring, at);
 *	}
 */
#pragma once

#include "ring/writer.h"
#include "signpost/process.h"

enum { WM_NO_TOKEN = 2 }; /* what no switch ever holds */

struct wm_outlet {
	struct wm_ring_writer ring;
	uint32_t token;       /* of the recorder that has the ring; 0 without one */
	uint32_t ticks_token; /* the same, if its clock is the CPU's counter; else WM_NO_TOKEN */
	int32_t tid;
	uint64_t first_span; /* a span's id is this plus the position of its first record */
	uint64_t tail_seen;  /* where the recorder last was, */
	uint64_t seen_at;    /* and since when */
	uint64_t failed_at;  /* when a ring last could not be made */
} __attribute__((aligned(64)));

/* In a library opened with dlopen, glibc's other models call malloc at a thread's first access. */
#ifdef __GLIBC__
#define WM_THREAD_LOCAL _Thread_local __attribute__((tls_model("initial-exec")))
#else
#define WM_THREAD_LOCAL _Thread_local
#endif

/* Never NULL: until a thread has one, it is an outlet without a ring. */
extern WM_THREAD_LOCAL struct wm_outlet *wm_own_outlet;

/* NULL if nothing records, or if the signpost has been counted as dropped. */
struct wm_outlet *wm_outlet_get(void);
/* Claims a record of size bytes and returns its body; NULL if the ring is full. */
uint64_t *wm_outlet_reserve(struct wm_outlet *outlet, enum wm_ring_record type, size_t size,
			    uint64_t *at);

/*
 * After a reserve has failed: whether the recorder has read nothing for so long that it may be
 * dead.
 */
bool wm_outlet_is_neglected(const struct wm_outlet *outlet);

WM_INLINE struct wm_signpost_page *wm_outlet_page(const struct wm_outlet *outlet)
{
	return (struct wm_signpost_page *)outlet->ring.page;
}

WM_INLINE uint64_t wm_outlet_time(const struct wm_outlet *outlet)
{
	return outlet->ticks_token != WM_NO_TOKEN ? wm_ticks() : wm_now();
}

WM_INLINE void wm_outlet_drop(struct wm_outlet *outlet)
{
	wm_local_add(&wm_outlet_page(outlet)->dropped, 1);
}

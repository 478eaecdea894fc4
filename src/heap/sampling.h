/*
 * Which allocations are recorded. One of size bytes is taken with probability size / interval, or
 * always if it is larger, whatever was taken before. It then stands for max(size, interval) bytes,
 * so any sum of those is unbiased. An interval of 1 takes everything.
 *
 * A function that allocates wraps the real one like this:
 *
 *	bool nested = wm_allocation_begin();
 *	return wm_allocation_end(nested, real_malloc(size), size);
 */
#pragma once

#include "heap/marks.h"
#include "signpost/stream_writer.h"

struct wm_heap_thread {
	uint64_t random; /* 0 until it is seeded, which makes the first allocation a candidate */
	bool allocating; /* a wrapper further out will record this block */
	bool muted;      /* the library itself is at work */
	bool freeing;    /* a wrapper further out has recorded this free */
	uint64_t last_time;
	uint64_t paid_until; /* the time by which its samples so far fit within its budget */
};

extern WM_THREAD_LOCAL struct wm_heap_thread wm_heap_thread;
/* 0 until the environment has been read. */
extern uint32_t wm_heap_interval;

/* Reads the environment, if that has yet to be done. */
bool wm_heap_is_recorded(void);
/* Its frame and its caller's are the WM_HEAP_OWN_FRAMES. */
void wm_heap_consider(const void *block, size_t size);
/* The time for a block that is about to be freed, or has just been allocated. */
uint64_t wm_heap_time(void);
void wm_heap_record_free(const void *block, uint64_t time);

/* A multiplicative generator, whose upper half is good enough and costs one instruction. */
WM_INLINE bool wm_heap_draws(size_t size)
{
	uint64_t random = wm_heap_thread.random *= UINT64_C(0xd1342543de82ef95);

	return (random >> 32) * __atomic_load_n(&wm_heap_interval, __ATOMIC_RELAXED) >> 32 <
	       WM_MAX(size, 1);
}

WM_INLINE bool wm_allocation_begin(void)
{
	bool nested = wm_heap_thread.allocating;

	wm_heap_thread.allocating = true;
	return nested;
}

/* A nested call clears the flag too, since an exception may keep the outer one from ending. */
WM_INLINE void *wm_allocation_end(bool nested, void *block, size_t size)
{
	wm_heap_thread.allocating = false;
	if (wm_unlikely(wm_heap_draws(size)) && block && !nested)
		wm_heap_consider(block, size);
	return block;
}

/* Before the real function, after which another thread may have the address. */
WM_INLINE void wm_note_free(const void *block)
{
	if (wm_unlikely(wm_block_unmark(block)) && !wm_heap_thread.freeing)
		wm_heap_record_free(block, wm_heap_time());
}

/*
 * A writer is what a thread needs to write its stream of records into the pool. Nothing here makes
 * a system call, and a thread needs no destructor: the recorder frees what a dead one has left.
 *
 *	struct wm_stream_writer spare, *writer = wm_stream_enter(&spare);
 *	if (!writer)
 *		return;
 *	if ((body = wm_stream_reserve(writer, type, size))) {
 *		fill(body);
 *		wm_stream_publish(writer);
 *	}
 *	wm_stream_leave(writer);
 */
#pragma once

#include "signpost/process.h"

/* Small, since libraries that dlopen loads share little room for such variables. */
struct wm_stream_writer {
	struct wm_chunk *chunk; /* NULL until the stream has begun */
	uint64_t owner;         /* the wm_process_owner that the stream is for */
	uint64_t next_span;
	uint64_t salt;       /* random for each stream */
	uint32_t at, end;    /* the free part of the chunk */
	uint32_t claimed_in; /* the pass in which it took that chunk */
	uint16_t unreported; /* drops */
	bool has_dropped;
	bool busy; /* a signal handler must not use it now */
};

/* In a library opened with dlopen, glibc's other models call malloc at a thread's first access. */
#ifdef __GLIBC__
#define WM_THREAD_LOCAL _Thread_local __attribute__((tls_model("initial-exec")))
#else
#define WM_THREAD_LOCAL _Thread_local
#endif

extern WM_THREAD_LOCAL struct wm_stream_writer wm_own_writer;

void wm_stream_watch_for_forks(void);

/*
 * The thread's writer; or, in a handler that has interrupted the use of that, spare for a short
 * stream of its own. NULL if nothing records this process.
 */
struct wm_stream_writer *wm_stream_enter(struct wm_stream_writer *spare);
void wm_stream_leave(struct wm_stream_writer *writer);
/* Starts a record of size bytes, a multiple of 8, and returns its body; NULL if there is no room.
 */
uint64_t *wm_stream_reserve(struct wm_stream_writer *writer, enum wm_ring_record type, size_t size);
void wm_stream_drop(struct wm_stream_writer *writer);

/* Whether the recorder has read nothing for so long that it may be dead. */
bool wm_pool_is_neglected(void);
/* How many parts of the pool are in use, if it is cut into so many. */
uint32_t wm_pool_parts_used(uint32_t parts);

WM_INLINE void wm_stream_set_busy(struct wm_stream_writer *writer, bool busy)
{
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	writer->busy = busy;
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
}

WM_INLINE bool wm_stream_has_room(const struct wm_stream_writer *writer, size_t size)
{
	return writer->at + size <= writer->end;
}

WM_INLINE uint64_t *wm_stream_start_record(struct wm_stream_writer *writer, uint32_t type,
					   size_t size)
{
	struct wm_record_header header = { .type = type, .size = (uint16_t)size };
	uint64_t *record = (uint64_t *)((uint8_t *)writer->chunk + writer->at);

	writer->at += (uint32_t)size;
	memcpy(record, &header, sizeof(header));
	return record + 1;
}

/* Pairs with the recorder's acquiring filled. */
WM_INLINE void wm_stream_publish(struct wm_stream_writer *writer)
{
	__atomic_store_n(&writer->chunk->filled, writer->at, __ATOMIC_RELEASE);
}

WM_INLINE uint64_t wm_stream_time(const struct wm_stream_writer *writer)
{
	return WM_HAVE_TICKS && writer->owner & WM_TOKEN_TICKS ? wm_ticks() : wm_now();
}

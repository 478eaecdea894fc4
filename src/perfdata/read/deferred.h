/*
 * Joins deferred call chains. With defer_callchain a sample has only its kernel frames and a
 * cookie; the user frames follow in a record of their own when the thread leaves the kernel. Such
 * samples are held here until then. Zero-initialised is empty.
 */
#pragma once

#include "abi/codec.h"
#include "base/table.h"
#include "perfdata/read/order.h"

struct wm_deferred {
	WM_TABLE(struct wm_held_samples {
		int32_t key; /* tid */
		wm_queued_vec samples;
	}) threads;
	size_t held_bytes;

	wm_queued_vec ready;
	size_t given;
	uint64_t cookie;
	wm_u64_vec user_frames; /* that go with cookie */
	wm_u64_vec chain;       /* of the sample last completed */
};

void wm_deferred_free(struct wm_deferred *deferred);

static inline bool wm_chain_is_deferred(struct wm_words chain)
{
	return chain.count >= 2 && chain.items[chain.count - 2] == WM_CONTEXT_USER_DEFERRED;
}

/* Keeps a copy of a deferred sample. */
bool wm_deferred_hold(struct wm_deferred *deferred, int32_t tid, const struct wm_queued *sample);
/* Makes a thread's samples ready, on its CALLCHAIN_DEFERRED record. */
bool wm_deferred_arrive(struct wm_deferred *deferred, const struct wm_record *record);
/* Makes all samples ready, without user frames. */
bool wm_deferred_give_up(struct wm_deferred *deferred);

/* The next ready sample, or NULL. It lasts until the next call. */
const struct wm_queued *wm_deferred_pop(struct wm_deferred *deferred);
/* Gives a popped sample, once decoded, its whole chain. */
bool wm_deferred_complete(struct wm_deferred *deferred, struct wm_sample *sample);

/*
 * Remembers the stack that a sample's whole call chain led to. Most chains recur, and then cost one
 * hash and one cache line rather than two look-ups for each frame. Zero-initialised is empty.
 *
 * A chain is known by its 64-bit hash. So even in a full cache a new chain passes for an old one
 * less than once in 2^46 tries, which is why the chain itself need not be kept.
 */
#pragma once

#include "base/memory.h"
#include "symbols/locations.h"

/* A fuzzer would spend its time clearing the slots, and never see two chains contend for one. */
#ifdef FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION
enum { WM_CHAIN_CACHE_BITS = 2 };
#else
enum { WM_CHAIN_CACHE_BITS = 15 };
#endif

struct wm_cached_chain {
	uint64_t fingerprint;
	uint32_t stack;
	bool cut;
	bool filled;
};

/* The chains of a set share a cache line. */
enum { WM_CHAIN_WAYS = WM_CACHE_LINE / sizeof(struct wm_cached_chain) };

struct wm_chain_cache {
	struct wm_cached_chain sets[1 << WM_CHAIN_CACHE_BITS][WM_CHAIN_WAYS];
};

WM_INLINE struct wm_cached_chain *wm_chain_cache_set(struct wm_chain_cache *cache, uint64_t hash)
{
	return cache->sets[hash >> (64 - WM_CHAIN_CACHE_BITS)];
}

/* The slot for a sample's chain: filled if it is known, else emptied for the caller to fill. */
WM_INLINE struct wm_cached_chain *wm_chain_cache_slot(struct wm_chain_cache *cache,
						      const struct wm_view *view,
						      const struct wm_record *record, uint64_t hash,
						      uint16_t max_stack)
{
	uint64_t placed = wm_hash_mix(hash, record->sample.ip);
	uint64_t fingerprint = wm_hash_mix(wm_hash_mix(placed, view->id),
					   (uint64_t)max_stack << 16 | wm_record_mode(record));
	struct wm_cached_chain *set =
		wm_chain_cache_set(cache, record->sample.callchain.count ? hash : placed);
	size_t way = 0;

	/* At most one way matches, and no branch could predict which. */
#pragma GCC unroll 4
	for (size_t i = 1; i < WM_CHAIN_WAYS; i++)
		way |= i * (set[i].fingerprint == fingerprint);
	if (wm_unlikely(set[way].fingerprint != fingerprint)) {
		memmove(set + 1, set, (WM_CHAIN_WAYS - 1) * sizeof(*set));
		set[0] = (struct wm_cached_chain){ fingerprint };
	}
	return &set[way];
}

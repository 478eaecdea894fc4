/*
 * Remembers the stack that a sample's whole call chain led to. Most chains recur, and then cost one
 * hash and one cache line rather than two look-ups for each frame. Zero-initialised is empty.
 *
 * A chain is known by a 64-bit fingerprint and, apart from that, by its set. So a new chain passes
 * for an old one about once in 2^62 tries, which is why the chain itself need not be kept.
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

/* A chain's set. It depends only on what an undecoded sample shows, so that it can be fetched ahead
 * of time. */
WM_INLINE struct wm_cached_chain *wm_chain_cache_place(struct wm_chain_cache *cache, int32_t pid,
						       struct wm_words chain)
{
	uint64_t spread = (uint32_t)pid;

	for (size_t i = 0; i < chain.count; i++)
		spread = (spread << 13 | spread >> 51) + chain.items[i];
	return cache->sets[wm_hash_mix(0, spread) >> (64 - WM_CHAIN_CACHE_BITS)];
}

/* The slot for a sample's chain: filled if it is known, else emptied for the caller to fill. */
WM_INLINE struct wm_cached_chain *wm_chain_cache_slot(struct wm_chain_cache *cache,
						      const struct wm_view *view,
						      const struct wm_record *record,
						      uint16_t max_stack)
{
	const struct wm_sample *sample = &record->sample;
	struct wm_words chain = sample->callchain;
	struct wm_cached_chain *set = wm_chain_cache_place(
		cache, sample->pid, chain.count ? chain : (struct wm_words){ &sample->ip, 1 });
	uint64_t shape = chain.count << 32 | (uint64_t)max_stack << 16 | wm_record_mode(record);
	uint64_t fingerprint =
		wm_hash_mix(wm_hash_mix(wm_hash_mix(0, view->id), shape), sample->ip);

	for (size_t i = 0; i < chain.count; i++)
		fingerprint = wm_hash_mix(fingerprint, chain.items[i]);

	size_t way = 0;

	for (size_t i = 1; i < WM_CHAIN_WAYS; i++)
		way = set[i].fingerprint == fingerprint ? i : way;
	if (wm_unlikely(set[way].fingerprint != fingerprint)) {
		memmove(set + 1, set, (WM_CHAIN_WAYS - 1) * sizeof(*set));
		set[0] = (struct wm_cached_chain){ fingerprint };
	}
	return &set[way];
}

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

/* All that a stack depends on. */
struct wm_chain_key {
	uint64_t hash;
	uint64_t setting;
	unsigned how; /* its first address was reached: see locations.h */
};

/* A view and a limit on depth, as one number. */
WM_INLINE uint64_t wm_chain_setting(const struct wm_view *view, uint16_t max_stack)
{
	return wm_hash_mix(wm_hash_mix(1, view->id), max_stack);
}

WM_INLINE uint64_t wm_chain_fingerprint(struct wm_chain_key key)
{
	return key.hash ^ key.setting ^ key.how;
}

/* NULL if the chain is not known. */
WM_INLINE const struct wm_cached_chain *wm_chain_cache_find(struct wm_chain_cache *cache,
							    struct wm_chain_key key)
{
	const struct wm_cached_chain *set = wm_chain_cache_set(cache, key.hash);
	uint64_t fingerprint = wm_chain_fingerprint(key);
	size_t way = 0;

	/* At most one way matches, and no branch could predict which. */
#pragma GCC unroll 4
	for (size_t i = 1; i < WM_CHAIN_WAYS; i++)
		way |= i * (set[i].fingerprint == fingerprint);
	return wm_likely(set[way].fingerprint == fingerprint && set[way].filled) ? &set[way] : NULL;
}

/* For a chain that is not known. The oldest of its set gives way. */
static inline void wm_chain_cache_add(struct wm_chain_cache *cache, struct wm_chain_key key,
				      uint32_t stack, bool cut)
{
	struct wm_cached_chain *set = wm_chain_cache_set(cache, key.hash);

	memmove(set + 1, set, (WM_CHAIN_WAYS - 1) * sizeof(*set));
	set[0] = (struct wm_cached_chain){ wm_chain_fingerprint(key), stack, cut, true };
}

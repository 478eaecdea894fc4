/*
 * Remembers the stack that a sample's whole call chain led to. Most chains recur, and then cost one
 * hash and one cache line rather than two look-ups for each frame. Zero-initialised is empty.
 *
 * A chain is known by a 64-bit fingerprint and, apart from that, by its slot. So a new chain passes
 * for an old one about once in 2^64 tries, which is why the chain itself need not be kept.
 */
#pragma once

#include "symbols/locations.h"

enum { WM_CHAIN_CACHE_BITS = 17 };

struct wm_cached_chain {
	uint64_t fingerprint;
	uint32_t stack;
	bool cut;
	bool filled;
};

struct wm_chain_cache {
	struct wm_cached_chain slots[1 << WM_CHAIN_CACHE_BITS];
};

struct wm_chain_hash {
	uint64_t fingerprint;
	uint64_t spread;
};

WM_INLINE void wm_chain_hash_add(struct wm_chain_hash *hash, uint64_t word)
{
	hash->fingerprint = wm_hash_mix(hash->fingerprint, word);
	hash->spread = (hash->spread + word) * UINT64_C(0xd6e8feb86659fd93);
}

/* The slot for a sample's chain: filled if it is known, else emptied for the caller to fill. */
WM_INLINE struct wm_cached_chain *wm_chain_cache_slot(struct wm_chain_cache *cache,
						      const struct wm_view *view,
						      const struct wm_record *record,
						      uint16_t max_stack)
{
	struct wm_words chain = record->sample.callchain;
	struct wm_chain_hash hash = {};

	wm_chain_hash_add(&hash, view->id);
	wm_chain_hash_add(&hash,
			  chain.count << 32 | (uint64_t)max_stack << 16 | wm_record_mode(record));
	wm_chain_hash_add(&hash, record->sample.ip);
	for (size_t i = 0; i < chain.count; i++)
		wm_chain_hash_add(&hash, chain.items[i]);

	struct wm_cached_chain *slot = &cache->slots[hash.spread >> (64 - WM_CHAIN_CACHE_BITS)];

	if (wm_unlikely(slot->fingerprint != hash.fingerprint))
		*slot = (struct wm_cached_chain){ hash.fingerprint };
	return slot;
}

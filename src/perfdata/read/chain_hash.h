/*
 * A call chain as one number. The reader works it out while a record streams past, so that whoever
 * knows chains by it need not touch their addresses again.
 */
#pragma once

#include "abi/record.h"
#include "base/table.h"

WM_INLINE uint64_t wm_chain_hash(int32_t pid, struct wm_words chain)
{
	uint64_t hash = wm_hash_mix(0, (uint64_t)chain.count << 32 | (uint32_t)pid);

	for (size_t i = 0; i < chain.count; i++)
		hash = wm_hash_mix(hash, chain.items[i]);
	return hash;
}

/*
 * A call chain as one number. The reader works it out while a record streams past, so that whoever
 * knows chains by it need not touch their addresses again.
 */
#pragma once

#include "abi/record.h"
#include "base/table.h"

/* Each multiplication waits for the one before it, so two sequences of them run side by side. */
WM_INLINE uint64_t wm_chain_hash(int32_t pid, struct wm_words chain)
{
	uint64_t left = wm_hash_mix(0, (uint64_t)chain.count << 32 | (uint32_t)pid);
	/* Of an even number the first counts twice, which saves a branch that cannot be foreseen.
	 */
	uint64_t right = wm_hash_mix(1, chain.count ? chain.items[0] : 0);

	for (size_t i = chain.count % 2; i < chain.count; i += 2) {
		left = wm_hash_mix(left, chain.items[i]);
		right = wm_hash_mix(right, chain.items[i + 1]);
	}
	return wm_hash_mix(wm_hash_mix(left, 0), right);
}

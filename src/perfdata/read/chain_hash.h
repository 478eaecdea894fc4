/*
 * A sample's ip and call chain as one number. The reader works it out while a record streams past,
 * so that whoever knows chains by it need not touch their addresses again.
 */
#pragma once

#include "abi/record.h"

/* Takes two words at once. The constants keep common values from making a factor 0. */
WM_INLINE uint64_t wm_chain_fold(uint64_t a, uint64_t b)
{
	a ^= UINT64_C(0x9e3779b97f4a7c15);
	/* Given both halves of one product, GCC would pass them through memory. */
	return a * b ^ (uint64_t)((unsigned __int128)a * b >> 64);
}

WM_INLINE uint64_t wm_chain_hash(int32_t pid, uint64_t ip, struct wm_words chain)
{
	uint64_t state = wm_chain_fold(ip, (chain.count << 32 | (uint32_t)pid) ^
						   UINT64_C(0xb7e151628aed2a6b));

	/* Of an even number the first counts twice, which saves a branch that cannot be foreseen.
	 */
	state = wm_chain_fold(chain.count ? chain.items[0] : 0, state);
	for (size_t i = chain.count % 2; i < chain.count; i += 2)
		state = wm_chain_fold(chain.items[i], chain.items[i + 1] ^ state);
	return state;
}

/* What a sample's call chain means, whichever tool recorded it. */
#pragma once

#include "abi/record.h"
#include "base/vec.h"

/*
 * An attr with this sample_max_stack has chains that waymark unwound: they have no depth limit,
 * and one that is cut ends with the address 0.
 */
enum { WM_UNWOUND_CHAINS = UINT16_MAX };

/* Addresses of one mode, innermost first. All but the first are return addresses. */
struct wm_chain_part {
	enum wm_cpu_mode mode;
	const wm_word *addresses;
	size_t count;
};

enum { WM_MAX_CHAIN_PARTS = 8 };

struct wm_chain {
	struct wm_chain_part parts[WM_MAX_CHAIN_PARTS]; /* innermost first; none is empty */
	size_t part_count;
	size_t depth;
	bool cut;
};

/* mode is the sample's, for addresses before the first context marker; max_stack is its attr's. */
void wm_chain_parse(struct wm_words words, enum wm_cpu_mode mode, uint16_t max_stack,
		    struct wm_chain *chain);

/* The part in user mode, or NULL. */
const struct wm_chain_part *wm_chain_user_part(const struct wm_chain *chain);

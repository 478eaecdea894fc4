#include "tracker/chain.h"

static enum wm_cpu_mode mode_after(uint64_t marker)
{
	switch (marker) {
	case WM_CONTEXT_KERNEL:
		return WM_MODE_KERNEL;
	case WM_CONTEXT_USER:
	case WM_CONTEXT_USER_DEFERRED:
		return WM_MODE_USER;
	case WM_CONTEXT_HYPERVISOR:
		return WM_MODE_HYPERVISOR;
	case WM_CONTEXT_GUEST:
	case WM_CONTEXT_GUEST_KERNEL:
		return WM_MODE_GUEST_KERNEL;
	case WM_CONTEXT_GUEST_USER:
		return WM_MODE_GUEST_USER;
	default:
		return WM_MODE_UNKNOWN;
	}
}

void wm_chain_parse(struct wm_words words, enum wm_cpu_mode mode, uint16_t max_stack,
		    struct wm_chain *chain)
{
	bool ends_with_zero = words.count && words.items[words.count - 1] == 0;
	size_t count = words.count - ends_with_zero, parts = 0, depth = 0, at = 0;

	while (at < count && parts < WM_MAX_CHAIN_PARTS) {
		size_t start = at;

		while (at < count && words.items[at] < WM_CONTEXT_LOWEST)
			at++;
		if (at > start)
			chain->parts[parts++] =
				(struct wm_chain_part){ mode, words.items + start, at - start };
		depth += at - start;
		if (at < count)
			mode = mode_after(words.items[at++]);
	}
	chain->part_count = parts;
	chain->depth = depth;

	/* A frame-pointer walk often ends in 0 by itself, but never has it for a thread's PC. */
	bool lacks_user_frames =
		ends_with_zero && count && words.items[count - 1] == WM_CONTEXT_USER;
	size_t limit = max_stack ? max_stack : WM_KERNEL_MAX_STACK;

	if (max_stack == WM_UNWOUND_CHAINS)
		chain->cut = ends_with_zero;
	else
		chain->cut = depth == limit || lacks_user_frames || at < count;
}

const struct wm_chain_part *wm_chain_user_part(const struct wm_chain *chain)
{
	for (size_t i = 0; i < chain->part_count; i++)
		if (chain->parts[i].mode == WM_MODE_USER)
			return &chain->parts[i];
	return NULL;
}

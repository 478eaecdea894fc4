#include "profile/stacks.h"

#include "base/memory.h"
#include "perfdata/read/chain_hash.h"

int wm_stacks_init(struct wm_stacks *stacks)
{
	*stacks = (struct wm_stacks){ .chains = wm_alloc_huge(sizeof(*stacks->chains)) };
	if (!stacks->chains || !wm_tree_plant(&stacks->all))
		return -ENOMEM;
	memset(stacks->chains, 0, sizeof(*stacks->chains));
	return 0;
}

void wm_stacks_free(struct wm_stacks *stacks)
{
	wm_tree_free(&stacks->all);
	free(wm_take(stacks->chains));
	for (size_t i = 0; i < WM_RECENT_STACKS; i++)
		wm_vec_free(&stacks->recent[i].frames);
}

WM_INLINE uint32_t push(struct wm_stacks *stacks, uint32_t caller, uint32_t location)
{
	if (caller == WM_NONE || location == WM_NONE)
		return WM_NONE;
	return wm_tree_put(&stacks->all, (struct wm_edge){ caller, location });
}

uint32_t wm_stacks_push(struct wm_stacks *stacks, uint32_t caller, uint32_t location)
{
	return push(stacks, caller, location);
}

/* A walk from the root inwards, beside the thread's last stack. */
struct descent {
	struct wm_stacks *stacks;
	struct wm_locations *locations;
	const struct wm_view *view;
	struct wm_recent_frame *frames;
	size_t depth;
	size_t shared; /* how deep frames may still agree */
	uint32_t stack;
};

static int path_of_call(struct descent *walk, uint32_t caller, uint32_t callee,
			const uint32_t **path)
{
	uint64_t pair = (uint64_t)caller << 32 | callee;
	size_t slot = wm_hash_mix(0, pair) >> (64 - WM_PLAIN_CALL_BITS);

	if (walk->stacks->plain_calls[slot] == pair)
		return 0;

	int count = wm_locations_of_call(walk->locations, caller, callee, path);

	if (count == 0)
		walk->stacks->plain_calls[slot] = pair;
	return count;
}

/*
 * Pushes a location, or the path of the call to it. A stack is in the table only as its calls'
 * paths have it, so one that is there needs no path.
 */
static uint32_t push_callee(struct descent *walk, uint32_t location)
{
	uint32_t stack = walk->stack;
	const uint32_t *path;

	if (stack == WM_EMPTY_STACK || stack == WM_NONE || location == WM_NONE)
		return push(walk->stacks, stack, location);

	struct wm_edge call = { stack, location };
	uint32_t known = wm_tree_find(&walk->stacks->all, call);

	if (known != WM_NONE)
		return known;

	uint32_t caller = wm_stack_top(walk->stacks, stack).location;
	int count = path_of_call(walk, caller, location, &path);

	if (count <= 0)
		return count < 0 ? WM_NONE : wm_tree_add(&walk->stacks->all, call);
	for (int i = 0; i < count; i++)
		stack = push(walk->stacks, stack, path[i]);
	return stack;
}

WM_INLINE void descend(struct descent *walk, uint64_t address, unsigned how)
{
	struct wm_recent_frame *frame = &walk->frames[walk->depth];

	if (walk->depth++ >= walk->shared || frame->address != address || frame->how != how) {
		uint32_t location = wm_locate(walk->locations, walk->view, address, how);

		*frame = (struct wm_recent_frame){ address, how, push_callee(walk, location) };
		walk->shared = 0;
	}
	walk->stack = frame->stack;
}

static uint32_t descend_chain(struct descent *walk, int32_t tid, const struct wm_chain *chain,
			      bool without_first)
{
	struct wm_stacks *stacks = walk->stacks;
	struct wm_recent_stack *recent = &stacks->recent[(uint32_t)tid % WM_RECENT_STACKS];
	uint32_t root = chain->cut ? push(stacks, WM_EMPTY_STACK, WM_CUT_LOCATION) : WM_EMPTY_STACK;

	if (!wm_vec_reserve(&recent->frames, chain->depth))
		return WM_NONE;
	walk->frames = recent->frames.items;
	walk->stack = root;
	if (recent->view == walk->view->id && recent->root == root)
		walk->shared = recent->frames.count;
	for (size_t i = chain->part_count; i-- > 0;) {
		const struct wm_chain_part *part = &chain->parts[i];

		for (size_t j = part->count - 1; j > 0; j--)
			descend(walk, part->addresses[j], part->mode | WM_RETURN_ADDRESS);
		if (i > 0 || !without_first)
			descend(walk, part->addresses[0], part->mode);
	}
	recent->view = walk->view->id;
	recent->root = root;
	recent->frames.count = walk->depth;
	return walk->stack;
}

/* Most new chains are new only in their ip, so the rest of each is remembered too. */
static uint32_t find_callers(struct descent *walk, const struct wm_sample *sample,
			     const struct wm_chain *chain)
{
	const wm_word *second = chain->parts[0].addresses + 1;
	const wm_word *end = sample->callchain.items + sample->callchain.count;
	struct wm_chain_key key = {
		wm_chain_hash(sample->pid, chain->cut,
			      (struct wm_words){ second, (uint64_t)(end - second) }),
		wm_chain_setting(walk->view, 0), chain->parts[0].mode | WM_RETURN_ADDRESS
	};
	const struct wm_cached_chain *known = wm_chain_cache_find(walk->stacks->chains, key);

	if (known)
		return known->stack;

	uint32_t stack = descend_chain(walk, sample->tid, chain, true);

	if (stack != WM_NONE)
		wm_chain_cache_add(walk->stacks->chains, key, stack, chain->cut);
	return stack;
}

uint32_t wm_stacks_of_sample(struct wm_stacks *stacks, struct wm_locations *locations,
			     const struct wm_view *view, const struct wm_record *record,
			     const struct wm_chain *chain)
{
	const struct wm_sample *sample = &record->sample;
	enum wm_cpu_mode mode = wm_record_mode(record);
	struct descent walk = { stacks, locations, view };
	/* A precise ip is better than the chain's first address, where the interrupt came. */
	bool ip_replaces_first = chain->part_count && chain->parts[0].mode == mode && sample->ip;

	walk.stack = ip_replaces_first ? find_callers(&walk, sample, chain)
				       : descend_chain(&walk, sample->tid, chain, false);
	if (!sample->ip && chain->part_count)
		return walk.stack;
	return push_callee(&walk, wm_locate(locations, view, sample->ip, mode));
}

uint32_t wm_stacks_unsampled(struct wm_stacks *stacks, struct wm_locations *locations,
			     enum wm_unsampled_kind kind)
{
	uint32_t location = wm_locate_uncached(locations, &(struct wm_view){},
					       WM_UNSAMPLED_IP + kind, WM_MODE_USER);

	return location == WM_NONE ? WM_NONE : push(stacks, WM_EMPTY_STACK, location);
}

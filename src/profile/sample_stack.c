#include "profile/sample_stack.h"

static const struct wm_found_stack out_of_memory = { WM_NONE };

struct wm_found_stack wm_find_new_stack(const struct wm_stack_search *search,
					const struct wm_record *record, uint16_t max_stack,
					struct wm_chain_key key)
{
	struct wm_chain chain;

	wm_chain_parse(record->sample.callchain, wm_record_mode(record), max_stack, &chain);

	uint32_t stack = wm_stacks_of_sample(search->stacks, &search->tracker->locations,
					     &search->view, record, &chain);

	if (stack != WM_NONE)
		wm_chain_cache_add(search->stacks->chains, key, stack, chain.cut);
	return (struct wm_found_stack){ stack, chain.cut };
}

struct wm_found_stack wm_find_unwound_stack(const struct wm_stack_search *search,
					    struct wm_entry *entry)
{
	const struct wm_attr *attr = search->attr;
	struct wm_unwound user;

	if (wm_tracker_unwind(search->tracker, &search->view, attr, &entry->record, &user) < 0)
		return out_of_memory;
	return wm_find_plain_stack(search, entry,
				   user.count ? WM_UNWOUND_CHAINS : attr->sample_max_stack);
}

/* The entry keeps its own chain, so that a rewritten file is what perf expects. */
struct wm_found_stack wm_find_fixed_stack(const struct wm_stack_search *search,
					  const struct wm_entry *entry)
{
	struct wm_entry fixed = *entry;
	int rc = wm_fix_up_chain(search->tracker, &search->view, search->attr, &entry->record,
				 &fixed.record.sample.callchain);

	if (rc < 0)
		return out_of_memory;
	return rc > 0 ? wm_find_plain_stack(search, &fixed, WM_UNWOUND_CHAINS)
		      : wm_find_plain_stack(search, entry, search->attr->sample_max_stack);
}

/* From a sample to its interned stack, whether it comes from a file or from a running recorder. */
#pragma once

#include "perfdata/read/reader.h"
#include "profile/stacks.h"
#include "tracker/chain_fixup.h"

/* stack is WM_NONE when memory runs out. */
struct wm_found_stack {
	uint32_t stack;
	bool cut;
};

/* What a search works with. */
struct wm_stack_search {
	struct wm_stacks *stacks;
	struct wm_tracker *tracker;
	const struct wm_attr *attr;
	struct wm_view view;
};

/* The parts of wm_find_stack that few samples need. */
struct wm_found_stack wm_find_new_stack(const struct wm_stack_search *search,
					const struct wm_record *record, uint16_t max_stack,
					struct wm_chain_key key);
struct wm_found_stack wm_find_unwound_stack(const struct wm_stack_search *search,
					    struct wm_entry *entry);
struct wm_found_stack wm_find_fixed_stack(const struct wm_stack_search *search,
					  const struct wm_entry *entry);

/* The stack of an entry's chain as it is, read with this depth limit. */
WM_INLINE struct wm_found_stack wm_find_plain_stack(const struct wm_stack_search *search,
						    const struct wm_entry *entry,
						    uint16_t max_stack)
{
	struct wm_chain_key key = { wm_entry_hash(entry),
				    wm_chain_setting(&search->view, max_stack),
				    wm_record_mode(&entry->record) };
	const struct wm_cached_chain *known = wm_chain_cache_find(search->stacks->chains, key);

	search->stacks->last_chain = key;
	if (wm_unlikely(!known))
		return wm_find_new_stack(search, &entry->record, max_stack, key);
	return (struct wm_found_stack){ known->stack, known->cut };
}

/* A stack copy becomes the entry's call chain, which lasts until the tracker makes another. */
WM_INLINE struct wm_found_stack wm_find_stack(struct wm_stacks *stacks, struct wm_tracker *tracker,
					      const struct wm_process *process,
					      const struct wm_attr *attr, struct wm_entry *entry)
{
	struct wm_stack_search search = { stacks, tracker, attr,
					  wm_locations_view(&tracker->locations, process,
							    entry->record.sample.time) };

	if (wm_has_stack_copies(attr))
		return wm_find_unwound_stack(&search, entry);
	if (wm_unlikely(wm_may_need_fixup(attr)))
		return wm_find_fixed_stack(&search, entry);
	__builtin_prefetch(wm_chain_cache_set(stacks->chains, entry->coming_hash));
	return wm_find_plain_stack(&search, entry, attr->sample_max_stack);
}

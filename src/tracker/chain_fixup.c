#include "tracker/chain_fixup.h"

enum { ARM64_LR = WM_ARM64_LINK_REGISTER, ARM64_SP, ARM64_PC };

static bool records_open_calls(const struct wm_attr *attr)
{
	return attr->sample_type & WM_SAMPLE_BRANCH_STACK &&
	       attr->branch_sample_type & WM_BRANCH_CALL_STACK &&
	       !(attr->branch_sample_type & WM_BRANCH_KERNEL);
}

/* A full record has dropped its oldest calls. Where its size is not stated, it is one of two. */
static bool is_full(const struct wm_header *header, size_t calls)
{
	return header->max_branches ? calls >= header->max_branches : calls == 16 || calls >= 32;
}

static int add_open_calls(wm_u64_vec *chain, const struct wm_header *header,
			  struct wm_words entries)
{
	/* Each is the address of a call, and readers look one byte before a return address. */
	for (size_t i = 0; i < entries.count; i += WM_BRANCH_WORDS)
		if (!wm_vec_push(chain, entries.items[i] + 1))
			return -ENOMEM;
	if (is_full(header, entries.count / WM_BRANCH_WORDS) && !wm_vec_push(chain, 0))
		return -ENOMEM;
	return 1;
}

static bool has_link_register(const struct wm_header *header, const struct wm_attr *attr,
			      const struct wm_sample *sample)
{
	return sample->regs_user.abi == WM_REGS_64 && attr->sample_regs_user & WM_BIT(ARM64_LR) &&
	       wm_header_arch(header) == WM_ARCH_ARM64;
}

/*
 * The register is stale once a function has made a call. With no stack to read, the unwinder gets
 * past the first frame only if the register still holds that frame's return address.
 */
static int find_linked_caller(struct wm_tracker *tracker, const struct wm_view *view,
			      const struct wm_attr *attr, const struct wm_sample *sample,
			      uint64_t pc, uint64_t *caller)
{
	size_t index =
		(size_t)__builtin_popcountll(attr->sample_regs_user & (WM_BIT(ARM64_LR) - 1));
	uint64_t any_sp = WM_BIT(32),
		 regs[] = { sample->regs_user.values.items[index], any_sp, pc };
	struct wm_snapshot snapshot = {
		.arch = WM_ARCH_ARM64,
		.regs_mask = WM_BIT(ARM64_LR) | WM_BIT(ARM64_SP) | WM_BIT(ARM64_PC),
		.regs = regs,
	};
	struct wm_unwound unwound;
	int rc = wm_tracker_walk(tracker, &tracker->maker, view, sample->tid, &snapshot, &unwound);

	if (rc < 0 || unwound.count < 2)
		return rc;
	*caller = unwound.addresses[1];
	return 1;
}

static int add_callers(wm_u64_vec *chain, uint64_t first, const struct wm_chain_part *walked,
		       bool cut)
{
	/* Unwind tables may lag behind a prologue that has already linked the frame. */
	if (walked->count > 1 && walked->addresses[1] == first)
		return 0;
	if (!wm_vec_push(chain, first) ||
	    !wm_vec_append(chain, walked->addresses + 1, walked->count - 1) ||
	    (cut && !wm_vec_push(chain, 0)))
		return -ENOMEM;
	return 1;
}

int wm_fix_up_chain(struct wm_tracker *tracker, const struct wm_view *view,
		    const struct wm_attr *attr, const struct wm_record *record,
		    struct wm_words *fixed)
{
	const struct wm_header *header = tracker->symbolizer.origin.header;
	const struct wm_sample *sample = &record->sample;
	bool from_branches = records_open_calls(attr) && sample->branches.entries.count;
	wm_u64_vec *chain = &tracker->maker.chain;
	struct wm_chain parsed;
	uint64_t caller = 0;
	int rc;

	if (!from_branches && !has_link_register(header, attr, sample))
		return 0;
	wm_chain_parse(sample->callchain, wm_record_mode(record), attr->sample_max_stack, &parsed);

	const struct wm_chain_part *walked = wm_chain_user_part(&parsed);

	if (!walked)
		return 0;
	/* All up to the user's PC stays. */
	chain->count = 0;
	if (!wm_vec_append(chain, sample->callchain.items,
			   (size_t)(walked->addresses - sample->callchain.items) + 1))
		return -ENOMEM;
	if (from_branches) {
		rc = add_open_calls(chain, header, sample->branches.entries);
	} else {
		rc = find_linked_caller(tracker, view, attr, sample, walked->addresses[0], &caller);
		if (rc > 0)
			rc = add_callers(chain, caller, walked, parsed.cut);
	}
	*fixed = (struct wm_words){ chain->items, chain->count };
	return rc;
}

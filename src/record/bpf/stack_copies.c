#include "record/bpf/stack_copies.h"

#include <errno.h>

#include "base/arch.h"

/* Far more than a copy takes, since an interrupt or the hypervisor may come in between. */
#define LONGEST_LAG (2 * WM_MS)

static void free_kept(struct wm_stack_copies *copies)
{
	wm_vec_each(kept, &copies->kept)
		free(*kept);
	wm_vec_free(&copies->kept);
}

void wm_stack_copies_free(struct wm_stack_copies *copies)
{
	free_kept(copies);
	wm_vec_free(&copies->latest);
}

int wm_stack_copies_add(struct wm_stack_copies *copies, const struct wm_queued *queued)
{
	const struct wm_bpf_copy *copy = (const void *)queued->data;

	if (!wm_vec_extend_to(&copies->latest, copy->record.value + 1))
		return -ENOMEM;
	copies->latest.items[copy->record.value] = copy;
	return 0;
}

static bool has_its_sp(const struct wm_bpf_copy *copy, const struct wm_attr *attr,
		       const struct wm_sample *sample)
{
	enum { X86_SP = 7, ARM64_SP = 31 };
	uint64_t below = WM_BIT(WM_ARCH_HOST == WM_ARCH_ARM64 ? ARM64_SP : X86_SP) - 1;
	size_t place = (size_t)__builtin_popcountll(attr->sample_regs_user & below);

	return place < sample->regs_user.values.count &&
	       sample->regs_user.values.items[place] == copy->sp;
}

static void replace(struct wm_words words, uint64_t old, uint64_t new)
{
	for (size_t i = 0; i < words.count; i++)
		if (words.items[i] == old)
			((wm_word *)words.items)[i] = new;
}

/* Puts the thread back where the probed instruction really is. */
static void undo_trap(const struct wm_bpf_copy *copy, struct wm_sample *sample)
{
	bool is_in_user_code = sample->ip == copy->trapped_ip;

	/* Then it has run a probed instruction of one byte, and is at the next. */
	if (is_in_user_code && copy->true_ip == copy->trapped_ip - 1)
		return;
	if (is_in_user_code)
		sample->ip = copy->true_ip;
	replace(sample->regs_user.values, copy->trapped_ip, copy->true_ip);
	replace(sample->callchain, copy->trapped_ip, copy->true_ip);
}

/* A copy stays, since a tick may fall between it and its sample, and then has the same stack. */
const struct wm_bpf_copy *wm_stack_copies_join(const struct wm_stack_copies *copies,
					       const struct wm_attr *attr, struct wm_sample *sample)
{
	const struct wm_bpf_copy *copy = (uint32_t)sample->cpu < copies->latest.count
						 ? copies->latest.items[sample->cpu]
						 : NULL;

	if (!copy || sample->time - copy->record.time > LONGEST_LAG ||
	    (copy->record.tid && copy->record.tid != sample->tid))
		return NULL;
	if (copy->trapped_ip)
		undo_trap(copy, sample);
	if (has_its_sp(copy, attr, sample)) {
		sample->stack = (struct wm_bytes){ (const uint8_t *)(copy + 1) + copy->other_size,
						   copy->copied };
		sample->other_stack = copy->other_size ? (const void *)(copy + 1) : NULL;
		sample->stack_used = copy->copied;
	}
	return copy;
}

int wm_stack_copies_keep(struct wm_stack_copies *copies, uint64_t time)
{
	struct wm_stack_copies earlier = { .kept = copies->kept };
	int rc = 0;

	memset(&copies->kept, 0, sizeof(copies->kept));
	wm_vec_each(latest, &copies->latest) {
		const struct wm_bpf_copy *copy = wm_take(*latest);

		if (!copy || copy->record.time + LONGEST_LAG < time)
			continue;

		size_t size = sizeof(*copy) + copy->other_size + copy->copied;
		void *kept = malloc(size);

		if (kept && wm_vec_push(&copies->kept, kept)) {
			*latest = memcpy(kept, copy, size);
		} else {
			free(kept);
			rc = -ENOMEM;
		}
	}
	free_kept(&earlier);
	return rc;
}

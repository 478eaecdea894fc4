/* Reports each hit of a probe. The recorder pairs them. */
#pragma once

#include "record/bpf/programs/hooks.h"

enum { GO_STACK_TOP = 8, LARGEST_STACK = 8 << 20 };

/* Into the thread's state. Returns its size with the NUL, or 0 if it cannot be read. */
static __always_inline __u32 read_text(const struct visit *visit, int which)
{
	const char *from = (void *)value_of(visit, which);
	char *text = visit->state->text;

	if (visit->hook->operands[which + 1].size) {
		__u64 length = least(value_of(visit, which + 1), WM_BPF_LABEL);

		keep_bound(length);
		if (length > WM_BPF_LABEL || bpf_copy_from_user(text, length, from) < 0)
			return 0;
		text[length] = '\0';
		return length + 1;
	}

	long size = bpf_probe_read_user_str(text, WM_BPF_LABEL + 1, from);

	/* That call cannot wait for a page, so we touch the first, and if need be the next. */
	for (int at = 0; size < 0 && from && at <= WM_BPF_LABEL; at += WM_BPF_LABEL) {
		if (bpf_copy_from_user(text, 1, from + at) < 0)
			break;
		size = bpf_probe_read_user_str(text, WM_BPF_LABEL + 1, from);
	}
	return size < 0 ? 0 : size;
}

struct hashing {
	const char *text;
	__u64 hash;
};

static long hash_byte(__u32 index, struct hashing *hashing)
{
	__u64 at = index;

	keep_bound(at);
	if (at > WM_BPF_LABEL)
		return 1;
	hashing->hash = (hashing->hash ^ (__u8)hashing->text[at]) * 0x100000001b3;
	return 0;
}

/* That of a text is its FNV-1a hash. */
static __always_inline __u64 id_of(const struct visit *visit)
{
	struct hashing hashing = { visit->state->text, 0xcbf29ce484222325 };

	if (!visit->hook->operands[WM_HOOK_ID].is_text)
		return value_of(visit, WM_HOOK_ID);
	bpf_loop(read_text(visit, WM_HOOK_ID), hash_byte, &hashing, 0);
	return hashing.hash;
}

/* Where a longjmp leaves SP; 0 unless it stays on the thread's own stack, as a coroutine's does
 * not. */
static __always_inline __u64 jump_target(const struct visit *visit)
{
	enum { SAVED_SP = 6 * 8, GUARD = 0x30, ROTATION = 17 }; /* glibc's, on x86-64 */
	__u64 mangled, guard, top = visit->thread->stack_top ?: visit->task->mm->start_stack;

	bpf_probe_read_user(&mangled, sizeof(mangled),
			    (void *)value_of(visit, WM_HOOK_ID) + SAVED_SP);
	bpf_probe_read_user(&guard, sizeof(guard), (void *)THREAD_POINTER(visit->task) + GUARD);

	__u64 sp = (mangled >> ROTATION | mangled << (64 - ROTATION)) ^ guard;

	return visit->sp < sp && sp <= top && top - visit->sp < LARGEST_STACK ? sp : 0;
}

/* False if there is nothing to report. */
static __always_inline bool locate(const struct visit *visit, struct wm_bpf_hit *hit)
{
	hit->frame = visit->sp;
	switch (visit->hook->role) {
	case WM_HOOK_ENTERS:
	case WM_HOOK_RETURNS:
		hit->caller = caller_of(visit);
		return true;
	case WM_HOOK_LANDS:
		hit->frame -= RETURN_SIZE;
		hit->caller = visit->ip;
		return true;
	case WM_HOOK_THROWS:
		visit->state->thrown_at = visit->sp;
		return false;
	case WM_HOOK_CATCHES:
		hit->deepest_frame = visit->state->thrown_at;
		return hit->deepest_frame;
	case WM_HOOK_JUMPS:
		hit->deepest_frame = visit->sp;
		hit->frame = jump_target(visit) - RETURN_SIZE;
		return hit->frame + RETURN_SIZE;
	default:
		return true;
	}
}

static __always_inline void put_hit(const struct visit *visit, struct wm_bpf_hit *hit,
				    __u64 text_size)
{
	keep_bound(text_size);
	if (text_size > WM_BPF_LABEL + 1)
		return;

	__u32 size = sizeof(*hit) + ((text_size + 7) & ~7);
	struct wm_bpf_hit *room = reserve_for_probe(visit, size);

	if (!room) {
		visit->ring->lost_hits++;
		return;
	}
	*room = *hit;
	room->record.size = size;
	room->record.time = bpf_ktime_get_ns();
	if (text_size)
		bpf_probe_read_kernel(room + 1, text_size, visit->state->text);
	commit(visit->ring, size);
}

SEC("uprobe.s")
int follow_span(__u64 *registers)
{
	struct visit visit;

	if (!begin_visit(registers, &visit))
		return 0;

	const struct wm_bpf_hook *hook = visit.hook;
	struct wm_bpf_hit hit = { record_of(visit.thread, WM_BPF_HIT, 0),
				  .cpu = bpf_get_smp_processor_id() };
	__u32 text_size = 0;

	if (!locate(&visit, &hit))
		return 0;
	if (hook->is_go) {
		__u64 top;

		hit.goroutine = registers[REGISTER_G];
		bpf_probe_read_user(&top, sizeof(top), (void *)hit.goroutine + GO_STACK_TOP);
		hit.frame = top - hit.frame;
	}
	hit.record.number = visit.number;
	hit.record.value = id_of(&visit);
	if (hook->operands[WM_HOOK_LABEL].is_text)
		text_size = read_text(&visit, WM_HOOK_LABEL);
	else
		hit.label = value_of(&visit, WM_HOOK_LABEL);
	put_hit(&visit, &hit, text_size);
	return 0;
}

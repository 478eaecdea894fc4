/* Copies the part of the current thread's user stack that is in use, for the recorder to unwind. */
#pragma once

#include "record/bpf/programs/python.h"

enum {
	/* Of a stack whose top is not known, such as a fiber's. */
	BLIND_COPY = 64 << 10,
	/* A new thread may pop a few words before its first call. */
	ABOVE_TOP = 64,
	/* Asking whether a stack is a goroutine's can cost a page fault, and so can copying more.
	 */
	WORTH_ASKING_GO = 16 << 10,
	GO_SMALLEST_STACK = 2048,
	GO_PREEMPT = -1314, /* in place of a stack's guard */
	LONGEST_INSTRUCTION = 15,
	KNOWN_TRAPS = 1021,
	PAGE_MASK = WM_BPF_PAGE - 1,
};

struct extent {
	__u64 sp;
	__u64 size;
	__u8 is_blind; /* older verifiers do not know that a bool is 0 or 1 */
};

static __always_inline __u64 least(__u64 a, __u64 b)
{
	return a < b ? a : b;
}

/* Wraps to a huge size if the top is below sp, or is 0. */
static __always_inline __u64 size_up_to(__u64 top, __u64 sp)
{
	return least(top + ABOVE_TOP, (top + PAGE_MASK) & ~(__u64)PAGE_MASK) - sp;
}

/* A goroutine's descriptor begins with its stack's bounds and its guard. */
static __always_inline __u64 goroutine_size(struct task_struct *task, __u64 sp)
{
	struct {
		__u64 low, high, guard;
	} g;

	bpf_probe_read_user(&g, sizeof(g), (void *)read_register(task, REGISTER_G));

	__u64 size = g.high - g.low;
	bool is_stack = size >= GO_SMALLEST_STACK && !(size & (size - 1)) && sp - g.low < size &&
			(g.guard - g.low <= GO_SMALLEST_STACK || g.guard == (__u64)GO_PREEMPT);

	return is_stack ? g.high - sp : (__u64)-1;
}

static __always_inline struct extent
extent_within(struct task_struct *task, const struct wm_bpf_thread *thread, __u32 longest)
{
	__u64 sp = read_register(task, REGISTER_SP);
	struct mm_struct *mm = task->mm;

	if (!mm || !longest)
		return (struct extent){ sp };

	__u64 size = least(size_up_to(mm->start_stack, sp),
			   size_up_to(thread ? thread->stack_top : 0, sp));

	if (size > WORTH_ASKING_GO)
		size = least(size, goroutine_size(task, sp));

	bool is_blind = size > WM_BPF_LONGEST_COPY;

	return (struct extent){ sp, least(is_blind ? BLIND_COPY : (size + 7) & ~7ULL, longest),
				is_blind };
}

static __always_inline struct extent extent_of(struct task_struct *task,
					       const struct wm_bpf_thread *thread)
{
	return extent_within(task, thread, settings.longest_copy);
}

/* The innermost frames of many samples are worth more than the whole stacks of a few. */
static __always_inline struct extent shorten_to_fit(struct wm_bpf_ring *ring, struct extent extent)
{
	__u64 filled = ring->reserved - ring->tail;
	__u64 longest = filled > settings.ring_size / 16 * 11 ? WM_BPF_PAGE : BLIND_COPY;

	if (filled + extent.size > settings.ring_size / 2 && extent.size > longest) {
		extent.size = longest;
		ring->lost_stacks++;
	}
	return extent;
}

struct copying {
	struct extent extent;
	__u8 *to;
	__u32 copied;
	__u32 resident;
};

/* A large buffer that was never touched is a hole, and the callers' frames lie beyond it. */
static long copy_page(__u32 page, struct copying *copying)
{
	__u64 sp = copying->extent.sp, page_start = (sp & ~(__u64)PAGE_MASK) + page * WM_BPF_PAGE;
	__u64 done = page ? page_start - sp : 0;
	__u64 size = least(page_start + WM_BPF_PAGE - sp, copying->extent.size) - done;

	keep_bound(done);
	keep_bound(size);
	if (done >= WM_BPF_LONGEST_COPY || size > WM_BPF_PAGE || done >= copying->extent.size)
		return 1;
	if (bpf_probe_read_user(copying->to + done, size, (void *)(sp + done)) == 0) {
		copying->copied = done + size;
		if (copying->resident == done)
			copying->resident = done + size;
		return 0;
	}
	bpf_probe_read_kernel(copying->to + done, size, (const void *)settings.hole);
	return copying->extent.is_blind != 0;
}

/* Where threads have lately hit probes, by a hash. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, KNOWN_TRAPS);
	__type(key, __u32);
	__type(value, __u64);
} traps SEC(".maps");

static __always_inline __u64 *slot_of_trap(__u64 ip)
{
	return bpf_map_lookup_elem(&traps, &(__u32){ ip % KNOWN_TRAPS });
}

/*
 * A uprobe leaves the thread where unwind tables do not hold: first one byte past x86's trap, and
 * then in the page where the kernel steps over a copy of the instruction.
 */
static __always_inline void note_trap(struct wm_bpf_copy *copy)
{
	struct task_struct *task = bpf_get_current_task_btf();

	copy->trapped_ip = 0;
	if (!IS_FULL || !settings.has_uprobes || !bpf_core_field_exists(task->utask))
		return;

	struct uprobe_task *step = task->utask;
	__u64 ip = read_register(task, REGISTER_IP), *trap = slot_of_trap(ip - 1);

	if (step && step->active_uprobe && ip - step->xol_vaddr <= LONGEST_INSTRUCTION)
		copy->true_ip = step->vaddr + (ip - step->xol_vaddr);
	else if (trap && *trap == ip - 1)
		copy->true_ip = ip - 1;
	else
		return;
	copy->trapped_ip = ip;
}

static __always_inline void copy_stack(struct wm_bpf_copy *copy, void *to, struct extent extent)
{
	struct copying copying = { extent, to };

	bpf_loop(extent.size / WM_BPF_PAGE + 2, copy_page, &copying, 0);
	copy->sp = extent.sp;
	copy->copied = copying.copied;
	copy->resident = copying.resident;
	note_trap(copy);
	if (extent.size)
		put_python_frames(copy->record.time, extent.sp);
}

/*
 * What the programs on uprobes share. They only read the target. They may sleep, so that they can
 * read a page that the target has yet to touch; but never while they hold a record of the ring.
 */
#pragma once

#include "record/bpf/programs/stacks.h"

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, WM_BPF_HOOKS);
	__type(key, __u32);
	__type(value, struct wm_bpf_hook);
} hooks SEC(".maps");

/* A call of the allocator that was chosen, and has yet to return. */
struct pending_block {
	__u64 frame; /* 0 if there is none */
	__u64 caller;
	__u64 size;
	__u64 interval;
	__u64 result;
};

struct probed_thread {
	__u64 thrown_at; /* the frame of its last throw */
	struct pending_block block;
	char text[WM_BPF_LABEL + 8];
};

struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct probed_thread);
} probed_threads SEC(".maps");

/* A thread at a probed instruction. */
struct visit {
	const __u64 *registers;
	struct task_struct *task;
	const struct wm_bpf_thread *thread;
	struct probed_thread *state;
	struct wm_bpf_ring *ring;
	const struct wm_bpf_hook *hook;
	__u32 number; /* of the hook */
	__u64 sp;
	__u64 ip;
};

#ifdef WM_BPF_ARM64
enum { RETURN_SIZE = 0 };

/* Without its authentication code. */
static __always_inline __u64 caller_of(const struct visit *visit)
{
	return visit->registers[REGISTER_LINK] << 16 >> 16;
}
#else
enum { RETURN_SIZE = 8 };

static __always_inline __u64 caller_of(const struct visit *visit)
{
	__u64 caller;

	bpf_probe_read_user(&caller, sizeof(caller), (void *)visit->sp);
	return caller;
}
#endif

/* False for a thread that is not the target's. */
static __always_inline bool begin_visit(__u64 *registers, struct visit *visit)
{
	__u32 number = bpf_get_attach_cookie(registers);

	visit->registers = registers;
	visit->number = number;
	visit->task = bpf_get_current_task_btf();
	if (!(visit->thread = thread_of(visit->task)) || !(visit->ring = this_ring()) ||
	    !(visit->hook = bpf_map_lookup_elem(&hooks, &number)))
		return false;
	visit->state = bpf_task_storage_get(&probed_threads, visit->task, NULL,
					    BPF_LOCAL_STORAGE_GET_F_CREATE);
	if (!visit->state) {
		visit->ring->lost_hits++;
		return false;
	}
	visit->sp = registers[REGISTER_SP];
	visit->ip = registers[REGISTER_IP];

	__u64 *trap = slot_of_trap(visit->ip);

	if (trap && *trap != visit->ip)
		*trap = visit->ip;
	return true;
}

static __always_inline __u64 register_at(const struct visit *visit, __u32 place)
{
	return place && place <= SAVED_REGISTERS ? read_register(visit->task, place - 1) : 0;
}

/* 0 if there is no such operand. */
static __always_inline __u64 value_of(const struct visit *visit, int which)
{
	const struct wm_bpf_operand *operand = &visit->hook->operands[which];
	__u64 size = operand->size, loaded = 0;

	keep_bound(size);
	if (!size || size > sizeof(loaded))
		return 0;

	__u64 value = operand->constant + register_at(visit, operand->base) +
		      (register_at(visit, operand->index) << (operand->index_shift & 7));

	if (operand->in_memory)
		bpf_copy_from_user(&loaded, size, (void *)value);
	return wm_bpf_narrow(operand, operand->in_memory ? loaded : value);
}

/* NULL if the ring is too full. Like stacks, these leave room for the scheduler's records. */
static __always_inline void *reserve_for_probe(const struct visit *visit, __u32 size)
{
	return reserve_within(visit->ring, size, settings.ring_size / 4 * 3);
}

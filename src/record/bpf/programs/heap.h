/*
 * Samples a running process's allocations as the heap library does, and reports the frees of those
 * blocks. Where one allocating function calls another, as new does malloc, the inner one counts.
 */
#pragma once

#include "record/bpf/programs/hooks.h"

struct block_key {
	__u64 address;
	__u64 pid;
};

/* The sampled ones that are live. The loader sets the size. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, 1);
	__type(key, struct block_key);
	__type(value, __u8);
} blocks SEC(".maps");

enum { RING_PARTS = 32 };

static __always_inline void put_free(const struct visit *visit, __u64 block)
{
	struct block_key key = { block, visit->thread->pid };

	if (!block || !bpf_map_lookup_elem(&blocks, &key))
		return;

	struct wm_bpf_record *record = reserve_for_probe(visit, sizeof(*record));

	bpf_map_delete_elem(&blocks, &key);
	if (!record) {
		visit->ring->lost_blocks++;
		return;
	}
	*record = record_of(visit->thread, WM_BPF_FREE, bpf_ktime_get_ns());
	record->value = block;
	commit(visit->ring, sizeof(*record));
}

/* It doubles as the ring fills, so that the recorder keeps up and the sums stay unbiased. */
static __always_inline __u64 interval_now(const struct wm_bpf_ring *ring)
{
	__u64 parts = (ring->reserved - ring->tail) / (settings.ring_size / RING_PARTS);

	return (__u64)settings.heap_interval
	       << (parts > RING_PARTS / 8 ? parts - RING_PARTS / 8 : 0);
}

static __always_inline void enter_allocator(const struct visit *visit)
{
	const struct wm_bpf_operand *operands = visit->hook->operands;
	struct pending_block *block = &visit->state->block;

	put_free(visit, value_of(visit, WM_HOOK_OLD_BLOCK));
	if (!operands[WM_HOOK_SIZE].size)
		return;

	__u64 interval = interval_now(visit->ring), size = value_of(visit, WM_HOOK_SIZE);
	__u64 chance = (__u64)bpf_get_prandom_u32() << 32 | bpf_get_prandom_u32();

	if (operands[WM_HOOK_COUNT].size)
		size *= value_of(visit, WM_HOOK_COUNT);
	/* The last call left in a way that has no probe. */
	visit->ring->lost_blocks += block->frame && block->frame < visit->sp;
	block->frame = 0;
	if (interval == 1 || chance % interval < size)
		*block = (struct pending_block){ visit->sp, caller_of(visit), size, interval,
						 value_of(visit, WM_HOOK_RESULT) };
}

/* To lose a free is to invent a leak, so allocations leave room for those. */
static __always_inline void put_allocation(const struct visit *visit, __u64 address)
{
	const struct pending_block *block = &visit->state->block;
	struct block_key key = { address, visit->thread->pid };
	struct extent extent = extent_within(visit->task, visit->thread, WM_BPF_HEAP_COPY);
	__u32 size = sizeof(struct wm_bpf_allocation) + extent.size;
	struct wm_bpf_allocation *allocation = NULL;

	extent.sp = visit->sp;
	if (bpf_map_update_elem(&blocks, &key, &(__u8){ 0 }, BPF_ANY) == 0)
		allocation = reserve_within(visit->ring, size, settings.ring_size / 2);
	if (!allocation) {
		visit->ring->lost_blocks++;
		return;
	}
	allocation->copy.record = record_of(visit->thread, WM_BPF_ALLOCATION, bpf_ktime_get_ns());
	allocation->copy.record.size = size;
	allocation->copy.record.value = address;
	allocation->size = block->size;
	allocation->interval = block->interval;
	allocation->caller = block->caller;
	allocation->frame_pointer = visit->registers[REGISTER_FP];
	copy_stack(&allocation->copy, allocation + 1, extent);
	commit(visit->ring, size);
}

static __always_inline bool is_pending(const struct visit *visit)
{
	return visit->state->block.frame == visit->sp &&
	       visit->state->block.caller == caller_of(visit);
}

static __always_inline void leave_allocator(const struct visit *visit)
{
	struct pending_block *block = &visit->state->block;
	__u64 address = visit->registers[REGISTER_RESULT];

	if (is_pending(visit)) {
		if (block->result && (__u32)address)
			address = 0;
		else if (block->result)
			bpf_probe_read_user(&address, sizeof(address), (void *)block->result);
		if (address)
			put_allocation(visit, address);
		block->frame = 0;
	}
}

/* memset returns its first argument, so that is what the allocator will return. */
static __always_inline void clear_block(const struct visit *visit)
{
	struct pending_block *block = &visit->state->block;
	__u64 address = value_of(visit, WM_HOOK_RESULT);

	if (is_pending(visit) && address >= WM_BPF_PAGE && !(__u32)value_of(visit, WM_HOOK_FILL)) {
		put_allocation(visit, address);
		block->frame = 0;
	}
}

SEC("uprobe.s")
int follow_heap(__u64 *registers)
{
	struct visit visit;

	if (!begin_visit(registers, &visit))
		return 0;
	visit.ring->heap_time += visit.hook->cost;
	if (visit.hook->role == WM_HOOK_ALLOCATES)
		enter_allocator(&visit);
	else if (visit.hook->role == WM_HOOK_CLEARS)
		clear_block(&visit);
	else
		leave_allocator(&visit);
	return 0;
}

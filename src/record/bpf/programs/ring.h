/* The writing side of a CPU's ring; protocol.h has the layout. */
#pragma once

#include "record/bpf/programs/kernel.h"

/* The loader sets the number of CPUs and the size. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(key_size, sizeof(__u32));
} rings SEC(".maps");

/* A task, a soft interrupt, a hard one and an NMI. */
enum { MOST_NESTING = 4 };

static __always_inline struct wm_bpf_ring *this_ring(void)
{
	__u32 cpu = bpf_get_smp_processor_id();

	return bpf_map_lookup_elem(&rings, &cpu);
}

/* NULL if that would fill more than room bytes of the ring. */
static __always_inline void *reserve_within(struct wm_bpf_ring *ring, __u32 size, __u32 room)
{
	for (int i = 0; i < MOST_NESTING; i++) {
		__u64 at = *(volatile __u64 *)&ring->reserved;

		if (at + size - *(volatile __u64 *)&ring->tail > room)
			break;
		if (__sync_val_compare_and_swap(&ring->reserved, at, at + size) == at)
			return ring->data + (at & (settings.ring_size - 1));
	}
	return NULL;
}

/* Stacks leave a quarter of the ring to the records that no total can do without. */
static __always_inline void *reserve_for_stack(struct wm_bpf_ring *ring, __u32 size)
{
	void *record = reserve_within(ring, size, settings.ring_size / 4 * 3);

	ring->lost_stacks += !record;
	return record;
}

/* The atomic addition also orders the record's bytes before the counters. */
static __always_inline void commit(struct wm_bpf_ring *ring, __u32 size)
{
	__u64 committed = __sync_fetch_and_add(&ring->committed, size) + size;

	if (committed == *(volatile __u64 *)&ring->reserved)
		*(volatile __u64 *)&ring->head = committed;
}

/* size is a constant, and what the record's header says. */
static __always_inline void put(struct wm_bpf_ring *ring, const void *record, __u32 size)
{
	__u64 *room = reserve_within(ring, size, settings.ring_size);

	if (!room) {
		ring->lost++;
		return;
	}
	__builtin_memcpy(room, (const __u64 *)record, size);
	commit(ring, size);
}

/*
 * The same, with interrupts off. Then nothing comes in between, and on x86 stores stay in order, so
 * the thread need not wait for the ring's memory as it must for an atomic operation.
 */
static __always_inline void put_undisturbed(struct wm_bpf_ring *ring, const void *record,
					    __u32 size)
{
	volatile struct wm_bpf_ring *counters = ring;
	__u64 at = counters->reserved;

	if (!KEEPS_STORES_IN_ORDER || settings.has_nmi) {
		put(ring, record, size);
		return;
	}
	if (at + size - counters->tail > settings.ring_size) {
		counters->lost++;
		return;
	}
	counters->reserved = at + size;
	__builtin_memcpy((__u64 *)(ring->data + (at & (settings.ring_size - 1))),
			 (const __u64 *)record, size);
	asm volatile("" ::: "memory");
	counters->committed += size;
}

static __always_inline struct wm_bpf_record record_of(const struct wm_bpf_thread *thread,
						      enum wm_bpf_kind kind, __u64 time)
{
	return (struct wm_bpf_record){ sizeof(struct wm_bpf_record), kind, .time = time,
				       thread->pid, thread->tid };
}

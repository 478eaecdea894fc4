/*
 * The ordering between a ring's writer and its reader. The writer fills records, then releases
 * the head; the reader acquires the head, reads, then releases the tail, which the writer acquires
 * before it reuses the space. The kernel keeps to the same pairs.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

static inline uint64_t wm_load_acquire(const uint64_t *position)
{
	return __atomic_load_n(position, __ATOMIC_ACQUIRE);
}

static inline void wm_store_release(uint64_t *position, uint64_t value)
{
	__atomic_store_n(position, value, __ATOMIC_RELEASE);
}

/* Holds only the compiler back, for what the kernel changes on this thread's own CPU. */
static inline void wm_signal_fence(void)
{
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
}

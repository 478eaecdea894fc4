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

/*
 * A ring has one writing thread, but a signal handler may interrupt it and write too. Against
 * that, it is enough to hold the compiler back and to change a word in one instruction.
 */
static inline void wm_signal_fence(void)
{
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
}

/* Adds to a word that only this thread changes. Returns what it held. */
static inline uint64_t wm_local_add(uint64_t *word, uint64_t amount)
{
#ifdef __x86_64__
	__asm__ volatile("xaddq %0, %1" : "+r"(amount), "+m"(*word) : : "cc");
	return amount;
#else
	return __atomic_fetch_add(word, amount, __ATOMIC_RELAXED);
#endif
}

/* Replaces such a word if it still holds expected. */
static inline bool wm_local_replace(uint64_t *word, uint64_t expected, uint64_t value)
{
#ifdef __x86_64__
	bool replaced;

	__asm__ volatile("cmpxchgq %3, %1"
			 : "=@ccz"(replaced), "+m"(*word), "+a"(expected)
			 : "r"(value));
	return replaced;
#else
	return __atomic_compare_exchange_n(word, &expected, value, false, __ATOMIC_RELAXED,
					   __ATOMIC_RELAXED);
#endif
}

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

/* These serve words that only this thread changes, and happen in the order they are written. */
static inline uint64_t wm_local_load(const uint64_t *word)
{
	wm_signal_fence();
#ifdef __x86_64__
	return *word; /* one instruction too, and it can be part of the next */
#else
	return __atomic_load_n(word, __ATOMIC_RELAXED);
#endif
}

static inline void wm_local_add(uint64_t *word, uint64_t amount)
{
	wm_signal_fence();
#ifdef __x86_64__
	__asm__ volatile("addq %1, %0" : "+m"(*word) : "er"(amount) : "cc");
#else
	__atomic_fetch_add(word, amount, __ATOMIC_RELAXED);
#endif
}

/* False if the word no longer holds expected. */
static inline bool wm_local_replace(uint64_t *word, uint64_t expected, uint64_t value)
{
#ifdef __x86_64__
	bool replaced;

	__asm__ volatile("cmpxchgq %3, %1"
			 : "=@ccz"(replaced), "+m"(*word), "+a"(expected)
			 : "r"(value)
			 : "memory");
	return replaced;
#else
	return __atomic_compare_exchange_n(word, &expected, value, false, __ATOMIC_ACQUIRE,
					   __ATOMIC_RELAXED);
#endif
}

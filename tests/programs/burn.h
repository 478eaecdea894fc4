/* For test programs whose true stacks are known. */
#pragma once

/* A function that stays a frame of its own. */
#define FRAME __attribute__((noinline))

/* Follows a call, so that it does not become a jump. */
#define NOT_A_TAIL_CALL() __asm__ volatile("" ::: "memory")

/* Computes for roughly this many milliseconds, and calls nothing. */
#define BURN(milliseconds)                                                             \
	do {                                                                           \
		unsigned long value_ = __LINE__;                                       \
		for (long left_ = (long)((milliseconds)*700000); left_ > 0; left_--) { \
			value_ *= value_ | 3;                                          \
			__asm__ volatile("" : "+r"(value_));                           \
		}                                                                      \
	} while (0)

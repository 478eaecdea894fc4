/* What a recording has held so far. */
#pragma once

#include <stdint.h>

/* With the rest of a sample, fifty copies of this many bytes fit a ring of 512 KiB. */
enum { WM_SHORT_COPY = 9 << 10 };

struct wm_record_counts {
	uint64_t samples;
	uint64_t lost;
	uint64_t throttled;   /* times that the kernel paused sampling */
	uint64_t user_stacks; /* that were unwound */
	uint64_t whole_stacks;
	uint64_t deep_stacks;     /* cut where the copy ended */
	uint64_t switched_stacks; /* cut where the thread had left another stack */
	uint64_t long_stacks;     /* that a short copy would not hold */
	uint64_t covered; /* nanoseconds of CPU time that the first event's samples stand for */
	uint64_t tasks;   /* processes and threads that began */
	uint64_t exits;
	uint64_t waits; /* that BPF saw end */
};

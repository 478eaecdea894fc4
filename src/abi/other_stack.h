/*
 * A copy of the stack that a thread has left for its present one, as runtimes do to call C. BPF
 * takes it with the sample. No file holds it, and BPF programs include this, so it needs no libc.
 */
#pragma once

#include <linux/types.h>

/* Its bytes follow. */
struct wm_other_stack {
	__u64 start;
	__u64 pc; /* if it is a goroutine's, where that resumes, with start in SP; else 0 */
	__u64 size;
};

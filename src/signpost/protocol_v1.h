/*
 * The first version of protocol.h, which programs built with that library still speak. They have
 * the same tokens and records, but a ring for each thread in place of the pool.
 *
 * A process makes its switch at its first signpost, and can write it. A thread that finds a token
 * there makes a sealed memfd, and sends it with a wm_signpost_hello before its first write. All
 * that takes system calls, for which a seccomp filter may kill the process.
 */
#pragma once

#include "abi/mmap_page.h"
#include "signpost/protocol.h"

#define WM_V1_SWITCH_NAME "waymark-switch"

struct wm_v1_switch {
	uint32_t token; /* 0: off */
	uint32_t magic;
};

enum wm_v1_clock { WM_CLOCK_MONOTONIC, WM_CLOCK_TICKS };

/* A ring's first page. */
struct wm_v1_page {
	struct wm_mmap_page ring; /* only data_head and data_tail are used */
	uint64_t dropped;         /* signposts that were not written, ever */
	uint64_t closed;          /* set by the recorder when it stops reading */
};

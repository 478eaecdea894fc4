/*
 * What waymark appends after the last feature section, where other readers do not look: numbered
 * parts in one zstd frame, then a footer. docs/file-format.md has the layout.
 */
#pragma once

#include "base/error.h"
#include "base/out.h"

enum wm_trailer_part {
	WM_TRAILER_NAMES = 1, /* see symbols/embedded.h */
	WM_TRAILER_CPU_TIME =
		2, /* the target's user and system time: two 64-bit nanosecond counts */
	/* Any content: a filter left samples out, so switches say nothing of time not sampled. */
	WM_TRAILER_FILTERED = 3,
	/* A string: why BPF did not serve. It is empty if BPF did. */
	WM_TRAILER_SOURCE = 4,
	/* These two add to the names, and refer to their strings and dsos. */
	WM_TRAILER_START_LINES = 5,
	WM_TRAILER_CALLS = 6,
};

/* Adds a part to a trailer that is being built in memory. */
void wm_trailer_add(struct wm_out *trailer, enum wm_trailer_part part,
		    const struct wm_out *content);
/* Appends the trailer as it is stored. */
int wm_trailer_pack(const struct wm_out *trailer, struct wm_out *out);

/* Expands the trailer at the end of file, if there is one, into a memory output. */
int wm_trailer_unpack(struct wm_bytes file, struct wm_out *trailer, struct wm_error *err);
/* Size 0 if there is no such part. */
struct wm_bytes wm_trailer_find(const struct wm_out *trailer, enum wm_trailer_part part);

struct wm_cpu_time {
	uint64_t user;
	uint64_t system;
};

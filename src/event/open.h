/*
 * Opens events on whatever kernel is running. When it refuses an attr, optional features are
 * dropped, the newest first, and those that prove to be missing are remembered for later events.
 */
#pragma once

#include "event/names.h"

struct wm_event_target {
	int pid;
	int cpu;
	int group_fd; /* -1 for none */
	unsigned long flags;
};

/* Zero-initialised uses the real system call. */
struct wm_opener {
	/* Returns a descriptor or a negative errno value. */
	int (*system_call)(void *context, const struct wm_attr *attr,
			   struct wm_event_target target);
	void *context;

	uint32_t missing;   /* a bit for each optional feature */
	bool kernel_denied; /* this user may see user space alone */
};

/* Returns a descriptor, and leaves in spec's attr what was granted. */
int wm_event_open(struct wm_opener *opener, struct wm_event_spec *spec,
		  struct wm_event_target target);

/* From now on, events keep the kernel's own clock. */
void wm_opener_forgo_clock(struct wm_opener *opener);

/* The name of the index-th missing feature, or NULL after the last. */
const char *wm_opener_missing(const struct wm_opener *opener, size_t index);

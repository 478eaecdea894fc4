/* Events that count for a target: each is opened on all its threads or CPUs, and read as one. */
#pragma once

#include "event/count.h"
#include "record/target/target.h"

/* An event as stat uses it. */
struct wm_counted_event {
	struct wm_event_spec spec;
	bool optional; /* the user did not name it, so it may go unmentioned */
	int refusal;   /* why it is left out: -ENOENT or -EACCES; 0 if it is not */
};

typedef WM_VEC(struct wm_counted_event) wm_counted_events;

/* Zero-initialised is closed. */
struct wm_counting {
	wm_counted_events *events;
	WM_VEC(struct wm_counting_descriptor {
		int fd;
		uint32_t event;
		bool leads;
	}) descriptors;
	bool may_be_empty;   /* set by the caller: it opens even if the machine has no such counters
			      */
	bool missed_threads; /* they came and went too quickly to be sure of all */
};

/*
 * Leaves in events what was granted. An event that the machine has no counter for is left out, and
 * so is an optional one that this user may not see. They start when the target's command execs, or
 * else when enabled. Close it even on failure.
 */
int wm_counting_open(struct wm_counting *counting, wm_counted_events *events,
		     const struct wm_target *target, struct wm_error *err);
void wm_counting_close(struct wm_counting *counting);

void wm_counting_switch(const struct wm_counting *counting, bool on);
/* The totals so far, one for each event. */
int wm_counting_read(const struct wm_counting *counting, struct wm_count *counts,
		     struct wm_error *err);

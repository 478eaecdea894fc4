/*
 * Who ended a wait, from the scheduler's tracepoint. That names the woken thread as the outermost
 * pid namespace does, so in a container a second one tells each thread's number there as it blocks.
 */
#pragma once

#include "machine/machine.h"
#include "perfdata/payload/waits.h"
#include "record/events/sampler.h"

/* Zero-initialised is closed. */
struct wm_wakers {
	long waking_id;
	size_t wakee_offset; /* in the tracepoint's data */
	bool in_container;
	WM_TABLE(struct wm_alias {
		int32_t key; /* the outermost tid */
		int32_t tid;
	}) aliases;
};

/* Adds the events to the sampler, in the role of wakers. */
int wm_wakers_open(struct wm_wakers *wakers, struct wm_sampler *sampler, struct wm_error *err);
void wm_wakers_free(struct wm_wakers *wakers);

/* Takes in a sample of those events. 1, with a note, if it woke a thread of the machine. */
int wm_wakers_take(struct wm_wakers *wakers, const struct wm_sample *sample,
		   const struct wm_machine *machine, struct wm_wait_note *note);

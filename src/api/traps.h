/*
 * Passes the SIGTRAPs that events send to their listeners. A signal's handler is global, and so is
 * this.
 */
#pragma once

#include <waymark/counter.h>

#include "base/error.h"

struct wm_trap_listener {
	void (*hear)(struct wm_trap_listener *listener, struct wm_overflow *overflow);
	uint64_t tag; /* for the event's sig_data; 0 while it is not listening */
};

/* Sets the tag. The listener must not move until it is removed. */
int wm_traps_add(struct wm_trap_listener *listener, struct wm_error *err);
/* Signals that are still pending for it are dropped. Accepts one that was never added. */
void wm_traps_remove(struct wm_trap_listener *listener);

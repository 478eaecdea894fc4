/* Threads that unwind a run of samples together with the caller, while the machine stands still. */
#pragma once

#include "tracker/tracker.h"

struct wm_unwind_pool;

/* A record on its way to the file. */
struct wm_pending_record {
	struct wm_record record;
	uint32_t event; /* among the kernel's */
	bool unwound; /* the record's call chain is the unwound one, and user says how that went */
	struct wm_unwound user;
};

/* size counts the caller. */
int wm_unwind_pool_start(struct wm_tracker *tracker, const struct wm_header *events, size_t size,
			 struct wm_unwind_pool **started);
void wm_unwind_pool_free(struct wm_unwind_pool *pool);

/* Unwinds the samples that have stack copies. Their chains last until the next call. */
int wm_unwind_pool_unwind(struct wm_unwind_pool *pool, struct wm_pending_record *pending_records,
			  size_t count);
/* Drops the rules that they have cached, which point into objects. */
void wm_unwind_pool_forget(struct wm_unwind_pool *pool);

/*
 * A thread that compresses and writes, so that a slow disk holds up nothing until every buffer is
 * in flight.
 */
#pragma once

#include "perfdata/write/store.h"

struct wm_write_behind;

/* store is the thread's until it is stopped. */
int wm_write_behind_start(struct wm_store *store, size_t buffers, struct wm_write_behind **started);
/* Trades records, a memory output, for an empty one. Returns the first failure so far. */
int wm_write_behind_submit(struct wm_write_behind *behind, struct wm_out *records, bool ends_round);
/* Waits for all to be written, and frees it. Accepts NULL. */
int wm_write_behind_stop(struct wm_write_behind *behind);

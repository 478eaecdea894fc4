/*
 * The stacks that a thread has sent to the recorder, each under a number. They count from 1 within
 * a series. A new series begins whenever an old number could mislead, and every so often, so that
 * the recorder may forget the old ones.
 */
#pragma once

#include "signpost/stream_writer.h"

/* Where the key of a stack that the thread's own writer is to send begins. */
uint64_t wm_series_seed(uint64_t time);

/* The number of the stack with this key; or 0 if it must be sent, perhaps again. */
uint32_t wm_series_find(uint64_t key);
/* The number that the next stack will get. */
uint32_t wm_series_next(void);
/* Once that stack has been sent. */
void wm_series_add(uint64_t key);

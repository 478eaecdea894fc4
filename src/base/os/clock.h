/*
 * The kernel stamps records with the machine's CLOCK_MONOTONIC. A process in a time namespace
 * reads that clock plus an offset, and the recorder's offset need not be its target's.
 */
#pragma once

#include "base/text/units.h"

/* How far the process's clock is ahead of the machine's. False if that cannot be told. */
bool wm_clock_offset_of(int32_t pid, int64_t *offset);
int64_t wm_own_clock_offset(void);

/* The time that a record would have now. */
static inline uint64_t wm_record_time(void)
{
	return wm_now() - (uint64_t)wm_own_clock_offset();
}

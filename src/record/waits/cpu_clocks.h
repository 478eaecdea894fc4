/*
 * Notes each thread's CPU time from /proc while switches are not recorded. Readers need one or the
 * other to tell how much time an ordinary user's samples leave out (profile/threads/coverage.h).
 */
#pragma once

#include "machine/machine.h"
#include "perfdata/payload/waits.h"
#include "record/options.h"

/* Whether a recording with this first event has any use for such notes. */
bool wm_needs_cpu_clocks(const struct wm_record_options *options, const struct wm_attr *attr);

/* How long to wait before the next notes, so that many threads cost no more than few. */
uint64_t wm_cpu_clocks_interval(const struct wm_machine *machine);

/* False if the thread has gone. */
bool wm_read_cpu_clock(const struct wm_thread *thread, struct wm_wait_note *note);

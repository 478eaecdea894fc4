/*
 * Ends a recording so that it is complete in itself: with build ids, and names for all its
 * addresses.
 */
#pragma once

#include "perfdata/write/writer.h"
#include "profile/profile.h"

/* Replaces header's build ids with those of the tracker's files. cpu_time may be zeros. */
int wm_finalize_recording(struct wm_writer *writer, struct wm_header *header,
			  struct wm_tracker *tracker, struct wm_cpu_time cpu_time,
			  const char *why_no_bpf);

/*
 * Tells of a process that was running already, from /proc, in the records that it would have
 * caused.
 */
#pragma once

#include "record/synthesize.h"

/* A process that has gone is no failure. Mappings of data are told only if asked for. */
int wm_describe_running(int32_t pid, bool with_data, struct wm_record_sink sink);

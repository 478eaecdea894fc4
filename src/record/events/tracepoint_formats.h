/* Copies the kernel's descriptions of the recorded tracepoints into a recording. */
#pragma once

#include "record/context.h"

/* Gives the header its TRACING_DATA feature, if the user's events need one. */
int wm_describe_tracepoints(struct wm_header *header, const struct wm_record_context *context);

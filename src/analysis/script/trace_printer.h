/* libtraceevent, loaded on demand. Only for a process that is about to exit: see tracepoints.h. */
#pragma once

#include "profile/profile.h"

struct wm_trace_printer;

/* NULL without the library. */
struct wm_trace_printer *wm_trace_printer_create(struct wm_profile *profile);

/* A sample's fields, until the next call. "" if the format is missing, or raw does not fit it. */
const char *wm_trace_print(struct wm_trace_printer *printer, uint64_t format, struct wm_bytes raw);

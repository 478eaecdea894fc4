/* The names that CPU makers give their events, from libpfm4, which is loaded only when asked. */
#pragma once

#include "event/spec.h"

/* Sets spec's attr. -ENOENT if the name is unknown for this CPU, -ELIBACC without the library. */
int wm_pfm_encode(const char *name, struct wm_event_spec *spec);

/* A failure of the visitor ends the walk. */
typedef int wm_pfm_visitor(void *context, const char *name, const char *description);

/* Visits the events of this machine's CPU, once for each unit mask. */
int wm_pfm_list(wm_pfm_visitor *visit, void *context);

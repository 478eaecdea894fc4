/* A source that reads each process's arguments from /proc, soon after its exec. */
#pragma once

#include "record/context.h"

/* Does nothing without the payload event. */
int wm_arguments_source_add(struct wm_record_context *context);

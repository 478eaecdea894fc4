/* Refuses, before a recording begins, a trigger that nothing in the target can fire. */
#pragma once

#include "record/context.h"

int wm_check_triggers(const struct wm_record_context *context, struct wm_error *err);

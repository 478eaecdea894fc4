/* Hooks on functions that are known by their names, in whichever of the target's files has them. */
#pragma once

#include "record/probes/plan.h"

/* On throwing, catching and longjmp, which end calls that never return; if any call is probed. */
int wm_plan_unwinding(struct wm_plan *plan);
/* Fails if there is no allocator. */
int wm_plan_heap(struct wm_plan *plan, struct wm_error *err);

/*
 * The source that empties the BPF programs' rings. It gives each CPU's switches as batches, stacks
 * of waits and wakers as samples, and the stack copies for all samples (see stack_copies.h).
 */
#pragma once

#include "record/context.h"

/* Adds the events that its records belong to, once the payload event is there. */
int wm_bpf_source_add_events(struct wm_record_context *context);
/*
 * has_all_stacks is set, from the draining thread, to whether every wait has lately got its stack
 * as it began.
 */
int wm_bpf_source_add(struct wm_record_context *context, bool *has_all_stacks);

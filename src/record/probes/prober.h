/*
 * Spans and allocations in programs that were not built for it. As root they come from uprobes with
 * BPF programs, and else from the CPU's breakpoints.
 *
 *	spec.h, plan.h		what to probe, and at which instructions
 *	traps/			making the target's threads trap there
 *	pairing.h, budget.h	from hits to spans, at a bounded cost
 *	exits.h, callers.h	where a function's calls end, and who makes them
 *	landings.h, stepping.h	ending spans in the callers, and at safe and cheap instructions
 *	storing.h		into the recording
 *
 * It is a source on the inspecting thread, and stores through the signposts' batcher.
 */
#pragma once

#include "record/context.h"
#include "record/signposts/batcher.h"

struct wm_prober;

/*
 * Finds the instructions, once the context has its target and its choice of BPF. *created is NULL
 * if there is nothing to probe, which the functions below accept unless they say otherwise. Free it
 * even on failure.
 */
int wm_prober_create(struct wm_record_context *context, struct wm_prober **created,
		     struct wm_error *err);
void wm_prober_free(struct wm_prober *prober);

/* Sets the traps, once the target's processes are known. prober is not NULL. */
int wm_prober_start(struct wm_prober *prober, struct wm_error *err);
/* It must come before the signposts' source. */
int wm_prober_add_source(struct wm_prober *prober);
/* For the signposts' source, in each of its passes. prober is not NULL. */
void wm_prober_store(struct wm_prober *prober, struct wm_batcher *batcher);

/* These two are for after the last pass. */
void wm_prober_warn(const struct wm_prober *prober);
uint64_t wm_prober_heap_time(const struct wm_prober *prober);

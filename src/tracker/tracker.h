/*
 * Follows records in time order, whether from a file or from the kernel, and keeps what it takes to
 * make sense of a sample: the machine, the binaries, and an unwinder for stack copies.
 */
#pragma once

#include <pthread.h>

#include "symbols/locations.h"
#include "tracker/chain.h"
#include "unwind/unwind.h"

/* What one thread needs to unwind. Zero-initialised is ready, as is one that has been freed. */
struct wm_chain_maker {
	struct wm_unwinder *unwinder;
	wm_u64_vec chain;
	pthread_mutex_t *lock;        /* over the tracker's objects, if other threads unwind too */
	const struct wm_guide *guide; /* for the next stack, or NULL */
};

void wm_chain_maker_free(struct wm_chain_maker *maker);

struct wm_tracker {
	struct wm_machine machine;
	struct wm_symbolizer symbolizer;
	struct wm_locations locations;
	struct wm_chain_maker maker;
};

/* Where names may come from, besides the recording and the paths in it. */
struct wm_lookup {
	struct wm_search search;
	const char *kallsyms_path;
};

/* tracker must not move afterwards. Free it even on failure. */
int wm_tracker_init(struct wm_tracker *tracker, const struct wm_origin *origin,
		    const struct wm_lookup *lookup);
void wm_tracker_free(struct wm_tracker *tracker);

static inline bool wm_has_stack_copies(const struct wm_attr *attr)
{
	return attr->sample_type & WM_SAMPLE_REGS_USER && attr->sample_type & WM_SAMPLE_STACK_USER;
}

/* The attr that describes an event's samples once their stack copies are call chains. */
struct wm_attr wm_unwound_attr(const struct wm_attr *attr);

/* Unwinds a snapshot of a thread of the view's process. The result lasts until the next call. */
int wm_tracker_walk(struct wm_tracker *tracker, struct wm_chain_maker *maker,
		    const struct wm_view *view, int32_t tid, const struct wm_snapshot *snapshot,
		    struct wm_unwound *result);

/*
 * Replaces a sample's call chain with one unwound from its stack copy, which lasts until the next
 * call. user->count is 0 if the sample has no user stack at all.
 */
int wm_tracker_unwind_with(struct wm_tracker *tracker, struct wm_chain_maker *maker,
			   const struct wm_view *view, const struct wm_attr *attr,
			   struct wm_record *record, struct wm_unwound *user);

static inline int wm_tracker_unwind(struct wm_tracker *tracker, const struct wm_view *view,
				    const struct wm_attr *attr, struct wm_record *record,
				    struct wm_unwound *user)
{
	return wm_tracker_unwind_with(tracker, &tracker->maker, view, attr, record, user);
}

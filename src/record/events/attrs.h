/* From a recording's options to what is asked of the kernel. */
#pragma once

#include "record/target/target.h"

/* What an event is for. */
enum wm_role {
	WM_ROLE_SAMPLES,  /* the user's */
	WM_ROLE_ACTIVITY, /* never opened; see activity.h */
	WM_ROLE_CARRIER,  /* never opened; see perfdata/payload/payload.h */
	/* The records of those below are written as another event's. */
	WM_ROLE_TASKS, /* reports tasks and mappings, where the first event cannot always do so */
	WM_ROLE_FACTS, /* these two feed activity */
	WM_ROLE_STACKS_OF_FACTS,
	WM_ROLE_SWITCHES,
	WM_ROLE_STACKS_AT_SWITCH,
	WM_ROLE_WAKERS,
	WM_ROLE_STACKS_WHILE_BLOCKED, /* never opened; see blocked_sampler.h */
	/* These supplement the default clock, as whose samples some of theirs are written. */
	WM_ROLE_FAULT_ENTRIES, /* see fault_time.h */
	WM_ROLE_FAULT_ENDS,
	WM_ROLE_FAST_CLOCK, /* see fast_clock.h */
};

static inline bool wm_is_supplement(enum wm_role role)
{
	return role >= WM_ROLE_FAULT_ENTRIES;
}

static inline struct wm_event_spec wm_software_event(const char *name,
						     enum wm_software_event config)
{
	struct wm_event_spec spec = { .attr = { .type = WM_TYPE_SOFTWARE, .config = config } };

	strncat(spec.name, name, sizeof(spec.name) - 1);
	return spec;
}

/* Whether tasks and mappings need an event of their own. */
bool wm_needs_task_event(const struct wm_record_options *options, const struct wm_target *target);

/* Completes the attr of an event. first is whether it is the recording's first. */
void wm_attr_complete(struct wm_event_spec *spec, enum wm_role role, bool first,
		      const struct wm_record_options *options, const struct wm_target *target);

/* The same for all of the user's events, and their groups. */
void wm_attrs_complete(wm_event_specs *events, const struct wm_record_options *options,
		       const struct wm_target *target);

/* How many samples a busy CPU will give in a second, roughly. */
uint64_t wm_expected_rate(const wm_event_specs *events);
/* How large each CPU's ring should be for these events. */
size_t wm_ring_size_wanted(const wm_event_specs *events, size_t cpu_count, bool backward);
/* An upper bound on the size of their records. */
size_t wm_largest_record(const struct wm_attr *attr);
/* The smallest ring that holds two of the largest records. */
size_t wm_ring_size_least(const wm_event_specs *events);

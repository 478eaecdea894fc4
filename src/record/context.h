/* What all parts of a recorder share: what was asked for, the events, and the sources of records.
 */
#pragma once

#include "perfdata/payload/waits.h"
#include "record/source.h"
#include "record/target/target.h"

/* What an event is for. */
enum wm_role {
	WM_ROLE_SAMPLES,  /* the user's */
	WM_ROLE_ACTIVITY, /* never opened; see activity.h */
	WM_ROLE_PAYLOADS, /* never opened; see perfdata/payload/payload.h */
	/* The records of those below are written as another event's. */
	WM_ROLE_TASKS, /* reports tasks and mappings, where the first event cannot always do so */
	WM_ROLE_FACTS, /* these two feed activity */
	WM_ROLE_STACKS_OF_FACTS,
	WM_ROLE_STACK_COPIES, /* never opened; see bpf/stack_copies.h */
	WM_ROLE_SWITCHES,     /* with BPF these two are never opened; see bpf/bpf_source.h */
	WM_ROLE_STACKS_AT_SWITCH,
	WM_ROLE_WAKERS,
	WM_ROLE_STACKS_WHILE_BLOCKED, /* never opened; see blocked_sampler.h */
	/* These supplement the default clock, as whose samples some of theirs are written. */
	WM_ROLE_FAULT_ENTRIES, /* see fault_time.h */
	WM_ROLE_FAULT_ENDS,
	WM_ROLE_CLOCK_OF_THREADS, /* see other_clock.h for these two */
	WM_ROLE_SHORT_COPIES,
	WM_ROLE_FAST_CLOCK, /* see fast_clock.h */
	WM_ROLES
};

static inline bool wm_is_supplement(enum wm_role role)
{
	return role >= WM_ROLE_FAULT_ENTRIES;
}

/* Where an event is opened at the start. */
enum wm_scope { WM_NOWHERE, WM_ON_TARGET, WM_ON_CPUS };

struct wm_record_context {
	const struct wm_record_options *options;
	struct wm_warnings *warnings;
	struct wm_target *target;
	struct wm_bpf *bpf; /* NULL if the perf_event source serves alone */
	struct wm_error why_no_bpf;
	struct wm_inbox *inbox;       /* for the hits of probes, if BPF gives any */
	struct wm_readings *readings; /* of Python's frames; NULL if none are wanted */

	struct wm_header events; /* as their records arrive, in the order of their roles */
	WM_VEC(struct wm_event_plan {
		struct wm_event_spec spec;
		enum wm_role role;
		uint32_t members; /* of the group that it leads, besides itself */
		enum wm_scope scope;
		bool given_up; /* closed again, for want of descriptors */
		bool uses_bpf; /* for the stacks of its samples */
	}) plans;              /* one for each event */
	WM_VEC(struct wm_source) sources;

	uint64_t rate;   /* of samples on a busy CPU, roughly */
	bool may_repeat; /* a thread born while attaching may have its events twice */
};

/* Closes the sources too, the latest first. */
void wm_context_free(struct wm_record_context *context);

/* Adds an event that is never opened, whose samples a source synthesizes, and gives their id. */
int wm_context_add_event(struct wm_record_context *context, struct wm_attr attr, const char *name,
			 enum wm_role role, uint64_t *id);
/* The first event with a role, or WM_NONE. */
uint32_t wm_context_find(const struct wm_record_context *context, enum wm_role role);

static inline enum wm_role wm_context_role(const struct wm_record_context *context, uint32_t event)
{
	return context->plans.items[event].role;
}

/* Appends the payload event's sample that carries a note. A note about no thread has ids of -1. */
int wm_context_encode_note(const struct wm_record_context *context, int32_t pid, int32_t tid,
			   uint64_t time, struct wm_wait_note note, struct wm_out *out);

/* These two ask every source. roles has a bit for each role. */
void wm_context_enable(const struct wm_record_context *context, uint64_t roles, bool on);
uint64_t wm_context_lost(const struct wm_record_context *context, uint64_t roles);

/* How many threads should drain, and how many unwind. */
size_t wm_threads_wanted(const struct wm_record_context *context);

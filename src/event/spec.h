/* An event as a user asked for it. */
#pragma once

#include "abi/attr.h"
#include "base/vec.h"

/* It owns nothing, so copy it freely. */
struct wm_event_spec {
	char name[256];
	struct wm_attr
		attr;       /* type, configs, the flags of its modifiers, and any rate of its own */
	bool modes_given;   /* the user chose between user and kernel mode */
	bool sides_given;   /* and between guest and host */
	bool most_precise;  /* :P */
	bool fires_in_user; /* a tracepoint that the kernel ascribes to user mode */

	bool is_member;      /* of the group that the nearest earlier non-member leads */
	bool read_in_sample; /* :S */
	bool no_stack;
	uint32_t stack_copy; /* bytes; 0 for the recording's own choice */

	char system[64]; /* of a tracepoint, with its name there */
	char tracepoint[128];
	const char *filter; /* on its fields; borrowed, or NULL */

	char pmu[64];   /* in sysfs; "" for the kernel's generic events */
	char cpus[256]; /* the only CPUs that it can be opened on, as a list; "" for any */
	bool is_uncore; /* it counts for a package or device, never for a task */
	uint32_t whole; /* rises through a list as it was written; halves of one event share it */
	double scale;   /* units for each count; 0 for plain counts */
	char unit[16];

	/* A uprobe is a tracepoint whose config is 0 until record/events/probes.h defines it. */
	struct wm_probe_place {
		char file[512]; /* "" for other events */
		char function[256];
		bool on_return;
	} probe;
};

typedef WM_VEC(struct wm_event_spec) wm_event_specs;

/* How many events the group has that leader leads: 1 if it stands alone. */
static inline size_t wm_group_size(const wm_event_specs *specs, const struct wm_event_spec *leader)
{
	size_t size = 1;

	while (leader + size < specs->items + specs->count && leader[size].is_member)
		size++;
	return size;
}

/* A tracepoint is slow to close, but a uprobe cannot be removed until it is. */
static inline bool wm_event_may_close_later(const struct wm_event_spec *spec)
{
	return spec->attr.type == WM_TYPE_TRACEPOINT && !spec->probe.file[0];
}

/* Whether it counts on just one kind of a hybrid CPU's cores. */
static inline bool wm_event_is_half(const struct wm_event_spec *spec)
{
	return spec->cpus[0] && !spec->is_uncore;
}

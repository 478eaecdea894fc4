/* From a recording's options to what is asked of the kernel. */
#pragma once

#include "record/context.h"

/* The flags that ask for records other than samples. */
#define WM_SIDE_BAND                                                                      \
	(WM_ATTR_TASK | WM_ATTR_COMM | WM_ATTR_COMM_EXEC | WM_ATTR_MMAP | WM_ATTR_MMAP2 | \
	 WM_ATTR_MMAP_DATA | WM_ATTR_KSYMBOL | WM_ATTR_NAMESPACES | WM_ATTR_CGROUP |      \
	 WM_ATTR_BPF_EVENT | WM_ATTR_TEXT_POKE | WM_ATTR_CONTEXT_SWITCH)

/* What a ring should hold, for when the draining thread is kept from running. */
enum { WM_RING_MILLISECONDS = 50 };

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

/* Whether a BPF program can copy the stacks for a completed event, and gains by it. */
bool wm_suits_bpf(const struct wm_event_spec *spec, enum wm_role role);

/* How many samples a busy CPU will give in a second, roughly. */
uint64_t wm_expected_rate(const wm_event_specs *events);
/* How large each CPU's ring should be for these events. */
size_t wm_ring_size_wanted(const wm_event_specs *events, size_t cpu_count, bool backward);
/* An upper bound on the size of their records. */
size_t wm_largest_record(const struct wm_attr *attr);
/* The smallest ring that holds two of the largest records. */
size_t wm_ring_size_least(const wm_event_specs *events);

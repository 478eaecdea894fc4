/* From a recording's options to what is asked of the kernel. */
#pragma once

#include "event/refusal.h"
#include "record/options.h"

/* Completes the attr of an event. The first of a recording also reports tasks and mappings. */
void wm_attr_for_sampling(struct wm_attr *attr, const struct wm_record_options *options,
			  bool first);

/* How large each CPU's ring should be for these events, and how large this user's can be. */
size_t wm_ring_size_wanted(const wm_event_specs *events, size_t cpu_count);
size_t wm_ring_size_allowed(const struct wm_permissions *permissions, size_t cpu_count);
/* The smallest that holds two of the largest records. */
size_t wm_ring_size_least(const wm_event_specs *events);

/* The events that the kernel itself has numbers for: hardware, cache and software. */
#pragma once

#include "abi/attr.h"
#include "base/text/units.h"

struct wm_generic_event {
	char name[32];
	uint32_t type;
	uint64_t config;
};

/* Each one in turn, under its main name. False after the last. */
bool wm_generic_event_at(size_t index, struct wm_generic_event *event);

/* Sets type and config, if the name or one of perf's other spellings is known. */
bool wm_generic_event_find(const char *name, struct wm_attr *attr);

/* Whether the upper half of its config can name a PMU. */
static inline bool wm_is_generic_hardware(const struct wm_attr *attr)
{
	return attr->type == WM_TYPE_HARDWARE || attr->type == WM_TYPE_HW_CACHE;
}

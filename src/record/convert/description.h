/* The events of a recording as they are written, from those that the kernel granted. */
#pragma once

#include "record/context.h"

/* Gives the header the user's events and the recorder's own, with their groups and formats. */
int wm_describe_events(struct wm_header *header, const struct wm_record_context *context);

/* One id serves all of an event's descriptors, unless its samples hold their running counts. */
static inline bool wm_keeps_ids(const struct wm_attr *attr)
{
	return attr->sample_type & WM_SAMPLE_READ;
}

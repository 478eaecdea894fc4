/* When a recording starts and ends, for those who write it and those who read it alike. */
#pragma once

#include "perfdata/payload/waits.h"

/*
 * It runs from the first to the last sample of which this holds. The payload event's count, so that
 * idle time at either end does. Sites do not, since a flight's window repeats old ones. Nor does a
 * first note that nothing is recorded, as during a delay.
 */
static inline bool wm_sample_is_timely(const struct wm_attr *attr, struct wm_bytes raw,
				       bool has_started)
{
	if (!wm_attr_is_payload_event(attr))
		return true;

	struct wm_payload payload = wm_payload_of(raw);
	struct wm_wait_note note;

	if (wm_wait_note_decode(payload, &note) && note.kind == WM_WAIT_DETAIL)
		return has_started || note.value;
	return payload.kind != WM_PAYLOAD_SITES && payload.kind != WM_PAYLOAD_ARGUMENTS;
}

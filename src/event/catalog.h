/* Where the names of events are looked up. */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "event/spec.h"

enum { WM_MAX_LISTED_EVENTS = 4096 };

/* The directories that describe a machine's events. NULL means this machine's own. */
struct wm_catalog {
	const char *pmus; /* like /sys/bus/event_source/devices */
	const char *tracefs;
};

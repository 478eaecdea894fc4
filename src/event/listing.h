/* The events that a machine has, and whether this user can open them. */
#pragma once

#include "event/names.h"

struct wm_listed_event {
	const char *name; /* as -e takes it */
	const char
		*kind; /* hardware, cache, software, pmu, cpu, tracepoint, uprobe or breakpoint */
	bool available;
	const char *note; /* why it is not, or what it counts; may be "" */
};

struct wm_listing {
	WM_VEC(struct wm_listed_event) events;
	struct wm_arena arena;
};

/* Lists those whose name holds pattern, which may have wildcards, or whose kind it is. */
int wm_listing_read(struct wm_listing *listing, const char *pattern);
void wm_listing_free(struct wm_listing *listing);

/* Tracepoints by name. */
#pragma once

#include "event/catalog.h"

struct wm_tracepoint {
	const char *system;
	const char *name;
	uint64_t id;
};

/* A failure of the visitor ends the walk. */
typedef int wm_tracepoint_visitor(void *context, const struct wm_tracepoint *tracepoint);

/*
 * Visits those that match "SYSTEM:NAME", where both may have wildcards, and returns how many.
 * -EACCES if this user cannot read tracefs.
 */
int wm_tracepoints_find(const struct wm_catalog *catalog, const char *pattern,
			wm_tracepoint_visitor *visit, void *context);

/* Whether the kernel gives it the registers of user mode, so that :u keeps it and :k does not. */
bool wm_tracepoint_fires_in_user(const struct wm_tracepoint *tracepoint);

/* Makes spec an event of this tracepoint, under the name that it has. */
void wm_tracepoint_bind(const struct wm_tracepoint *tracepoint, struct wm_event_spec *spec);

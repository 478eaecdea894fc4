/* From the text of one event to what it stands for. names.c takes lists and groups apart. */
#pragma once

#include "event/pmu.h"

struct wm_event_lookup {
	const struct wm_catalog *catalog;
	wm_event_specs *specs; /* where the events go */
	struct wm_error *err;

	wm_pmu_vec pmus; /* valid after wm_lookup_pmus */
	bool has_pmus;
};

/* Reads sysfs on the first call, since most names need none of it. */
int wm_lookup_pmus(struct wm_event_lookup *lookup);

/* How much of a list its first event takes. */
size_t wm_event_length(const char *list);
/* Appends at least one event. */
int wm_lookup_event(struct wm_event_lookup *lookup, const char *text);

/* Rewrites a name such as cycles:u to cpu_core/cycles/u. */
void wm_name_after_pmu(struct wm_event_spec *spec);

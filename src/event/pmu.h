/* The PMUs that sysfs describes, with their named events and the fields of their configs. */
#pragma once

#include "base/os/directory.h"
#include "event/catalog.h"

struct wm_pmu {
	const char *root;
	char name[64];
	uint32_t type;
	char cpus[256];
	bool is_core; /* one kind of core has it; several of these make a hybrid CPU */
	bool is_uncore;
};

typedef WM_VEC(struct wm_pmu) wm_pmu_vec;

/* Appends them, sorted by name. A machine without sysfs has none. */
int wm_pmus_read(const struct wm_catalog *catalog, wm_pmu_vec *pmus);
bool wm_pmus_are_hybrid(const wm_pmu_vec *pmus);

/* By its name, a wildcard, or as perf allows, without "uncore_" before it and a number after. */
bool wm_pmu_matches(const struct wm_pmu *pmu, const char *pattern);
bool wm_pmu_has_event(const struct wm_pmu *pmu, const char *name);
int wm_pmu_list_events(const struct wm_pmu *pmu, struct wm_directory *names);

/* Sets spec's attr from terms such as "event=0x3c,inv" or the name of one of its own. */
int wm_pmu_configure(const struct wm_pmu *pmu, const char *terms, struct wm_event_spec *spec,
		     struct wm_error *err);
/* Confines an event to the PMU and its CPUs. hybrid is whether the machine is. */
void wm_pmu_bind(const struct wm_pmu *pmu, bool hybrid, struct wm_event_spec *spec);

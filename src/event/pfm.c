#include "event/pfm.h"

#include <dlfcn.h>
#include <errno.h>
#include <perfmon/pfmlib_perf_event.h>
#include <stdio.h>

#define CALL(library, function, ...) \
	((__typeof__(function) *)dlsym(library, #function))(__VA_ARGS__)

/* It stays loaded, since its tables are global and another thread may be reading them. */
static void *load_library(void)
{
	void *library = dlopen("libpfm.so.4", RTLD_LAZY | RTLD_NODELETE);

	if (!library ||
	    ((__typeof__(pfm_initialize) *)dlsym(library, "pfm_initialize"))() != PFM_SUCCESS)
		return NULL;
	return library;
}

int wm_pfm_encode(const char *name, struct wm_event_spec *spec)
{
	const uint64_t modes = WM_ATTR_EXCLUDE_USER | WM_ATTR_EXCLUDE_KERNEL;
	void *library = load_library();
	union {
		struct perf_event_attr theirs;
		struct wm_attr ours;
	} attr = { .ours = {} };
	pfm_perf_encode_arg_t request = { .attr = &attr.theirs, .size = sizeof(request) };

	if (!library)
		return -ELIBACC;
	if (CALL(library, pfm_get_os_event_encoding, name, PFM_PLM0 | PFM_PLM3 | PFM_PLMH,
		 PFM_OS_PERF_EVENT, &request) != PFM_SUCCESS)
		return -ENOENT;
	spec->attr.type = attr.ours.type;
	spec->attr.config = attr.ours.config;
	spec->attr.config1 = attr.ours.config1;
	spec->attr.config2 = attr.ours.config2;
	spec->modes_given = attr.ours.flags & modes;
	if (spec->modes_given)
		spec->attr.flags |= (attr.ours.flags & modes) | WM_ATTR_EXCLUDE_HV;
	return 0;
}

static int visit_masks(void *library, const pfm_pmu_info_t *pmu, int index, wm_pfm_visitor *visit,
		       void *context)
{
	pfm_event_info_t event = { .size = sizeof(event) };
	char name[256];
	bool has_masks = false;
	int rc = 0;

	if (CALL(library, pfm_get_event_info, index, PFM_OS_PERF_EVENT, &event) != PFM_SUCCESS)
		return 0;
	for (int i = 0; i < event.nattrs && rc == 0; i++) {
		pfm_event_attr_info_t mask = { .size = sizeof(mask) };

		if (CALL(library, pfm_get_event_attr_info, index, i, PFM_OS_PERF_EVENT, &mask) !=
			    PFM_SUCCESS ||
		    mask.type != PFM_ATTR_UMASK)
			continue;
		has_masks = true;
		snprintf(name, sizeof(name), "%s::%s:%s", pmu->name, event.name, mask.name);
		rc = visit(context, name, mask.desc ?: "");
	}
	snprintf(name, sizeof(name), "%s::%s", pmu->name, event.name);
	return has_masks ? rc : visit(context, name, event.desc ?: "");
}

int wm_pfm_list(wm_pfm_visitor *visit, void *context)
{
	void *library = load_library();
	int rc = 0;

	for (pfm_pmu_t id = PFM_PMU_NONE; library && id < PFM_PMU_MAX; id++) {
		pfm_pmu_info_t pmu = { .size = sizeof(pmu) };

		if (CALL(library, pfm_get_pmu_info, id, &pmu) != PFM_SUCCESS || !pmu.is_present ||
		    pmu.type != PFM_PMU_TYPE_CORE)
			continue;
		for (int index = pmu.first_event; index != -1 && rc == 0;
		     index = CALL(library, pfm_get_event_next, index))
			rc = visit_masks(library, &pmu, index, visit, context);
	}
	return rc;
}

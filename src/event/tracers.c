#include "event/tracers.h"

#include "base/strings.h"

enum wm_tracer wm_tracer_of(const struct wm_event_spec *spec)
{
	static const char *const prefixes[] = {
		[WM_TRACER_INTEL_PT] = "intel_pt", [WM_TRACER_INTEL_BTS] = "intel_bts",
		[WM_TRACER_CORESIGHT] = "cs_etm",  [WM_TRACER_ARM_SPE] = "arm_spe",
		[WM_TRACER_HISI_PTT] = "hisi_ptt",
	};

	for (size_t tracer = 0; tracer < WM_COUNT(prefixes); tracer++)
		if (prefixes[tracer] && wm_starts_with(spec->pmu, prefixes[tracer]))
			return (enum wm_tracer)tracer;
	return WM_NO_TRACER;
}

bool wm_needs_tracer(const struct wm_attr *attr)
{
	return attr->flags & WM_ATTR_AUX_OUTPUT || attr->aux_sample_size ||
	       attr->aux_action & (WM_AUX_ACTION_PAUSE | WM_AUX_ACTION_RESUME);
}

static const char *fault_of(const struct wm_event_spec *spec, const struct wm_event_spec *leader)
{
	if (wm_needs_tracer(&spec->attr) && (spec == leader || !wm_tracer_of(leader)))
		return "must be in a group that a hardware trace leads, as in '{intel_pt//,EVENT}'";
	if (spec->attr.aux_action & WM_AUX_ACTION_START_PAUSED && !wm_tracer_of(spec))
		return "is no hardware trace, so it cannot start paused";
	if (spec->attr.flags & WM_ATTR_AUX_OUTPUT && spec->attr.aux_sample_size)
		return "cannot both write into the trace and take samples of it";
	return NULL;
}

int wm_check_tracers(const wm_event_specs *specs, struct wm_error *err)
{
	const struct wm_event_spec *leader = specs->items;
	size_t tracers = 0;

	wm_vec_each(spec, specs) {
		leader = spec->is_member ? leader : spec;
		const char *fault = fault_of(spec, leader);

		if (fault)
			return wm_fail(err, EINVAL, "%s %s", spec->name, fault);
		tracers += wm_tracer_of(spec) != WM_NO_TRACER;
	}
	return tracers > 1 ? wm_fail(err, EINVAL, "a recording can hold one hardware trace") : 0;
}

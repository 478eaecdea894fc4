/* The PMUs that write a hardware trace into an AUX area, and the terms that tie events to one. */
#pragma once

#include "base/error.h"
#include "event/spec.h"

/* Leaves room in a record for the rest of the sample. */
enum { WM_MAX_AUX_SAMPLE = 60 * 1024 };

/* As perf numbers them in AUXTRACE_INFO. */
enum wm_tracer {
	WM_NO_TRACER,
	WM_TRACER_INTEL_PT,
	WM_TRACER_INTEL_BTS,
	WM_TRACER_CORESIGHT,
	WM_TRACER_ARM_SPE,
	WM_TRACER_HISI_PTT = 6,
};

enum wm_tracer wm_tracer_of(const struct wm_event_spec *spec);

/* Whether the event works only in a group that a tracer leads. */
bool wm_needs_tracer(const struct wm_attr *attr);

/* Refuses what the kernel would refuse without saying why. */
int wm_check_tracers(const wm_event_specs *specs, struct wm_error *err);

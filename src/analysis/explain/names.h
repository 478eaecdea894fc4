/* The names and frames of an explanation's causes. */
#pragma once

#include "analysis/explain/explanation.h"
#include "analysis/explain/frames.h"

/* A thread loses its CPU wherever it happens to be, so such time is one finding. */
static inline bool wm_kind_has_place(unsigned kind)
{
	return kind == WM_STATE_RUNNING || kind == WM_STATE_BLOCKED;
}

const char *wm_cause_kind(const struct wm_cause *cause);

/* The function of its frame. NULL for a finding whose kind has no place. */
const char *wm_cause_name(const struct wm_explanation *explanation, const struct wm_cause *cause);

bool wm_finding_has(const struct wm_cause *finding, const struct wm_cause *cause);

/*
 * "from a > b": as many callers as tell a finding from others of its kind and name among the first
 * shown. Nothing if it has no namesake. The names are not escaped.
 */
void wm_finding_write_callers(const struct wm_explanation *explanation,
			      const wm_cause_table *findings, const struct wm_cause *finding,
			      size_t shown, struct wm_out *out);

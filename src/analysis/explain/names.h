/* The names and frames of an explanation's causes. */
#pragma once

#include "analysis/explain/explanation.h"

/* "cpu", "blocked" or "runnable". */
const char *wm_cause_kind(const struct wm_cause *cause);

/* The function of its frame. All runnable time is one finding, whose name is NULL. */
const char *wm_cause_name(const struct wm_explanation *explanation, const struct wm_cause *cause);

bool wm_finding_has(const struct wm_cause *finding, const struct wm_cause *cause);

/*
 * "from a > b": as many callers as tell a finding from others of its kind and name among the first
 * shown. Nothing if it has no namesake. The names are not escaped.
 */
void wm_finding_write_origin(const struct wm_explanation *explanation,
			     const struct wm_cause *finding, size_t shown, struct wm_out *out);

/* Replaces path with a node's frames, root first: none if the stack is not known. */
bool wm_explanation_path(const struct wm_explanation *explanation, uint32_t node, wm_u32_vec *path);

struct wm_path_parts wm_explanation_divide(const struct wm_explanation *explanation,
					   const wm_u32_vec *path);

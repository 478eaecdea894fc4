/*
 * What slow spans asked of the kernel that typical ones did not. It is a second view of time that
 * the causes account for already, so it adds nothing to them.
 */
#pragma once

#include "analysis/explain/segments.h"
#include "base/text/json.h"

/* Fills in the explanation's activity. */
int wm_compare_activity(struct wm_explanation *explanation, const wm_segment_vec *segments);

/* Both write nothing for a recording without activity. */
void wm_activity_differences_text(const struct wm_explanation *explanation, size_t width,
				  struct wm_out *out);
void wm_activity_differences_json(const struct wm_explanation *explanation, struct wm_json *json);

/* Which spans are slow, and which typical. */
#pragma once

#include "analysis/explain/explanation.h"

/*
 * Completes the explanation's question, fills in its pools, and gives each of the profile's spans
 * its role (see segments.h).
 */
int wm_choose_spans(struct wm_explanation *explanation, uint8_t *roles, struct wm_error *err);

/* Rounds a time, and bounds it so that the sums of a damaged recording cannot overflow. */
static inline int64_t wm_whole_ns(double time)
{
	const double most = 1e18;

	return (int64_t)__builtin_round(WM_MAX(-most, WM_MIN(time, most)));
}

/* Whether the recording may well have spans that the filter took away. */
bool wm_filters_spans(const struct wm_profile *profile);

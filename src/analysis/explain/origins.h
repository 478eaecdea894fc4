/* Where the spans' time began, however many threads and processes away. See
 * profile/origins/trace.h. */
#pragma once

#include "analysis/explain/portions.h"

/* The arguments are as in causes.h. */
int wm_find_origins(struct wm_explanation *explanation, const uint8_t *roles, const char *home);
/* The same from sums, for an explanation that has its pools and its paths' hops. */
int wm_rank_origin_sums(struct wm_explanation *explanation, const wm_origin_sums *sums);

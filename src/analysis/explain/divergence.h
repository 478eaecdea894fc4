/* Names each cause by the frame where slow and typical spans part ways. */
#pragma once

#include "analysis/explain/explanation.h"

/*
 * Sets each cause's frame, from all their means. home is the function that begins the spans, or "":
 * where it is on a stack, what calls it is no part of the answer.
 */
int wm_find_divergence(const struct wm_explanation *explanation, wm_cause_table *causes,
		       const char *home);

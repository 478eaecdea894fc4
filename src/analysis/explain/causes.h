/* What the spans' own threads did: they ran, or they waited. */
#pragma once

#include "analysis/explain/explanation.h"

/* roles has one for each of the profile's spans; see segments.h. home is as in divergence.h. */
int wm_find_causes(struct wm_explanation *explanation, const uint8_t *roles, const char *home);

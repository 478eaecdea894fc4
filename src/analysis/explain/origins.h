/* Where the spans' time began, however many threads and processes away. See profile/origins/trace.h. */
#pragma once

#include "analysis/explain/explanation.h"

/* The arguments are as in causes.h. */
int wm_find_origins(struct wm_explanation *explanation, const uint8_t *roles, const char *home);

/* "Did you mean ...?": the closest of some candidates to what was typed. */
#pragma once

#include "base/macros.h"

struct wm_suggestion {
	const char *typed;
	const char *best; /* NULL while none is close */
	size_t distance;
};

/* Keeps candidate if it is close, and closer than the best so far. */
void wm_suggest(struct wm_suggestion *suggestion, const char *candidate);

/* What makes a command load the heap library (src/heap). */
#pragma once

#include "base/error.h"

enum { WM_PRELOAD_VARIABLES = 5 };

/* Zero-initialised sets nothing. */
struct wm_preload {
	char *variables[WM_PRELOAD_VARIABLES + 1]; /* NAME=VALUE, until a NULL */
};

/* Looks for the library where this program was built or installed. Free preload even on failure. */
int wm_preload_heap(struct wm_preload *preload, uint64_t interval, struct wm_error *err);
/* Adds the token for signposts, if the limit that usually carries it is too low. */
int wm_preload_token(struct wm_preload *preload, uint32_t token);
void wm_preload_free(struct wm_preload *preload);

/*
 * Downloads files by build id. libdebuginfod does the work and keeps the cache; it brings in curl
 * and TLS, so it is loaded only when there is a server to ask.
 */
#pragma once

#include "object/place.h"

enum wm_debuginfod_kind { WM_DEBUGINFOD_DEBUG_FILE, WM_DEBUGINFOD_EXECUTABLE };

/* id is in hex. The caller frees *path, a file in the cache that has not been verified. */
int wm_debuginfod_fetch(const struct wm_search *search, enum wm_debuginfod_kind kind,
			const char *id, char **path);

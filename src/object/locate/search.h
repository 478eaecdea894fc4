/* Where binaries and debug files are looked for. */
#pragma once

#include "base/build_id.h"
#include "base/error.h"
#include "base/os/access.h"

/* Where to look for binaries and debug files, besides beside the binary and in /usr/lib/debug. */
struct wm_search {
	const char *symfs;          /* a directory to take as the root first; or NULL */
	const char *build_id_cache; /* perf's, as in ~/.debug; or NULL */
	const char
		*debuginfod_urls; /* $DEBUGINFOD_URLS; NULL or empty: the network is never used */
	struct wm_warnings *warnings; /* hears of debug files that do not match */
	bool *debuginfod_down;        /* set when the servers stall, to ask them no more; or NULL */
	/* For the files that a binary names; NULL if it is there by the user's own word. */
	const struct wm_access *target;
	const struct wm_section_cache *section_cache; /* or NULL */
};

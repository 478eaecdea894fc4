/* What the handles of the public API share. */
#pragma once

#include <string.h>

#include "base/arena.h"
#include "base/public.h"

/* Replaces a caller's string, which may be NULL, with a copy. False when memory runs out. */
static inline bool wm_api_keep(struct wm_arena *arena, const char **text)
{
	return !*text || (*text = wm_arena_copy(arena, *text, strlen(*text)));
}

static inline int wm_api_check_flags(uint64_t flags, uint64_t known, struct wm_error *err)
{
	return flags & ~known
		       ? wm_fail(err, ENOTSUP, "a flag needs a newer libwaymark than " WM_VERSION)
		       : 0;
}

static inline const char *wm_api_warning(const struct wm_warnings *warnings, size_t index)
{
	if (index < warnings->count)
		return warnings->messages[index];
	return index == warnings->count && warnings->omitted ? "further warnings were left out"
							     : NULL;
}

/* The text of a sample's branch stack. */
#pragma once

#include "analysis/script/fields.h"

/*
 * Writes it once in each notation that fields has: addresses, functions, offsets in files. For
 * addresses alone, profile and view may be NULL.
 */
int wm_write_branches(const struct wm_branches *branches, uint64_t fields,
		      struct wm_profile *profile, const struct wm_view *view, struct wm_out *out);

/* A recording as lines of text, in the layout of perf script. */
#pragma once

#include "analysis/script/fields.h"

/* Sets what the profile must be opened with. */
void wm_script_prepare(const struct wm_script_options *options, struct wm_profile_options *asked);
/* Reads the rest of the profile, or until out fails. */
int wm_script_write(struct wm_profile *profile, const struct wm_script_options *options,
		    struct wm_out *out, struct wm_error *err);

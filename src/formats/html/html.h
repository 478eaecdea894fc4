/* The viewer: one HTML file that holds a profile and the page, from viewer/, that shows it. */
#pragma once

#include "profile/profile.h"

struct wm_html_options {
	bool source;            /* put in the text of the sampled functions' source */
	const char *source_dir; /* where to look for it first; or NULL */
};

/* Reads all of a profile that has just been opened with names.lines. */
int wm_html_write(struct wm_profile *profile, const struct wm_html_options *options,
		  struct wm_out *out, struct wm_error *err);

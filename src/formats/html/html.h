/* The viewer: one HTML file that holds a profile and the page, from viewer/, that shows it. */
#pragma once

#include "formats/html/options.h"

/* Reads all of a profile that has just been opened with names.lines. */
int wm_html_write(struct wm_profile *profile, const struct wm_html_options *options,
		  struct wm_out *out, struct wm_error *err);

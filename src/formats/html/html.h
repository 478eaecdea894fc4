/* The viewer: one HTML file that holds a profile and the page, from viewer/, that shows it. */
#pragma once

#include "analysis/diff/diff.h"
#include "formats/html/options.h"

/* Reads all of a profile that has just been opened with names.lines and heap. */
int wm_html_write(struct wm_profile *profile, const struct wm_html_options *options,
		  struct wm_out *out, struct wm_error *err);
/* A page that compares two recordings. */
int wm_html_write_diff(const struct wm_diff *diff, struct wm_out *out);

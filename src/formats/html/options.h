/* What the user asks of a page. */
#pragma once

#include "profile/profile.h"

struct wm_html_options {
	bool source;            /* put in the text of the sampled functions' source */
	const char *source_dir; /* where to look for it first; or NULL */
};

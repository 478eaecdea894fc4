/* Makes a location of each address in a sample, which is what gets it a name in the trailer. */
#pragma once

#include "tracker/tracker.h"

int wm_locate_sample(struct wm_tracker *tracker, const struct wm_view *view,
		     const struct wm_attr *attr, const struct wm_record *record);
/* For a sample whose chain was unwound earlier, perhaps for another file. */
int wm_locate_sample_again(struct wm_tracker *tracker, const struct wm_record *record);

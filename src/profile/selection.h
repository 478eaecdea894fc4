/* Applies a profile's filter to what the profile reads. See profile.h for its tests. */
#pragma once

#include "profile/profile.h"

/* Durations in a filter count from start_time, so until then the window is provisional. */
int wm_profile_place_window(struct wm_profile *profile, uint64_t first, struct wm_error *err);

/* These two leave only what passes, once all has been read. */
void wm_profile_select_signposts(struct wm_profile *profile);
void wm_profile_select_blocks(struct wm_profile *profile);

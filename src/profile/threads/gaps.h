/* Makes a profile's gaps (coverage.h) items, as if they were samples of its clock. */
#pragma once

#include "profile/profile.h"

/* Once the header has all the events. */
void wm_profile_look_for_gaps(struct wm_profile *profile);

/* Takes the next gap. 1 if it passes the filter, and is now the profile's gap_item. */
int wm_profile_take_gap(struct wm_profile *profile, struct wm_error *err);

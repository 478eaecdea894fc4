/* Makes a profile's gaps (coverage.h) items, as if they were samples of its clock. */
#pragma once

#include "profile/model.h"

/* Once the header has all the events. */
void wm_profile_look_for_gaps(struct wm_profile *profile);

/* Takes the next gap. 1 if it passes the filter, and is now the profile's gap_item. */
int wm_profile_take_gap(struct wm_profile *profile, struct wm_error *err);

/* That stack. WM_NONE when memory runs out. */
uint32_t wm_profile_unsampled_stack(struct wm_profile *profile, enum wm_unsampled_kind kind);

/* Whether the time in the kernel is missing from an event's total. */
bool wm_profile_leaves_out_kernel(const struct wm_profile *profile, const struct wm_attr *attr);

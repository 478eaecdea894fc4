/* Applies a profile's filter to what the profile reads. See profile.h for its tests. */
#pragma once

#include "profile/model.h"

/* Durations in a filter count from start_time, so until then the window is provisional. */
int wm_profile_place_window(struct wm_profile *profile, uint64_t first, struct wm_error *err);

/* These two leave only what passes, once all has been read. */
int wm_profile_select_signposts(struct wm_profile *profile);
void wm_profile_select_blocks(struct wm_profile *profile);

/*
 * With WM_SIGNPOSTS_STREAM: the next signpost that passes the filter, unless it is later than time.
 * Take them up to each item's time before the item, and up to UINT64_MAX after the last.
 */
bool wm_profile_next_signpost(struct wm_profile *profile, uint64_t time,
			      struct wm_emitted_signpost *emitted);

/* Whether the filter takes the file that a stack ends in. The empty stack ends in none. */
bool wm_profile_takes_dso(const struct wm_profile *profile, uint32_t stack);

/* With unfiltered_records: whether the filter would have taken an item's thread and time. */
bool wm_profile_takes_record(const struct wm_profile *profile, const struct wm_item *item);
/* The same for something within the item that has a time of its own. */
bool wm_profile_takes_at(const struct wm_profile *profile, const struct wm_item *item,
			 uint64_t time);

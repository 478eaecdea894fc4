/* What a view must know of folded stacks and a fleet's profiles. */
#pragma once

#include "profile/profile.h"

#define WM_FOLDED_OBJECT_NAME "[folded]"
/* The event of folded stacks whose weights have fractions. */
#define WM_FRACTIONS_EVENT_NAME "folded-millionths"

/* Then its process ids, thread ids and mappings are made up, to fit the form of a recording. */
static inline bool wm_holds_sums(const struct wm_profile *profile)
{
	wm_vec_each(event, &wm_profile_header(profile)->events)
		if (wm_attr_holds_sums(&event->attr))
			return true;
	return false;
}

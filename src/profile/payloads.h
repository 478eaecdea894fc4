/* Hands what the payload event's samples hold to a profile's signposts, heap and states. */
#pragma once

#include "profile/model.h"

/* 1 if the item is also to be given as it is. */
int wm_profile_take_payload(struct wm_profile *profile, const struct wm_attr *attr,
			    struct wm_item *item);

/* From profile.c: sets the stack of an item that has its thread. */
int wm_profile_find_stack(struct wm_profile *profile, const struct wm_attr *attr,
			  struct wm_item *item);

/* For a profile that gives no records: takes the rest of a batch of switches, or up to a gap. */
int wm_profile_take_switches(struct wm_profile *profile);

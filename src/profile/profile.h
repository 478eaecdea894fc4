/*
 * The one model that every view queries. It streams a recording's records in time order, filtered,
 * each with its thread, and each sample with its weight and interned stack. Its memory grows with
 * distinct stacks, not with samples.
 *
 *	while ((rc = wm_profile_next(profile, &item, err)) > 0)
 *		if (item->is_sample)
 *			count(item->stack, item->weight);
 */
#pragma once

#include "profile/model.h"
#include "profile/parts.h"
#include "profile/selection.h"
#include "profile/threads/gaps.h"

/* What options point to must outlive the profile. */
int wm_profile_open(const char *path, const struct wm_profile_options *options,
		    struct wm_profile **opened, struct wm_error *err);
void wm_profile_close(struct wm_profile *profile);

/* 1 for an item, which borrows from the profile until the next call; 0 at the end. */
int wm_profile_next(struct wm_profile *profile, const struct wm_item **next, struct wm_error *err);

/* To warm caches with: the likely stack of a sample that comes a few items on, or the empty one. */
uint32_t wm_profile_guess_stack(const struct wm_profile *profile);

/* Whether the event only carries other records, so that no view should list it. */
bool wm_event_is_auxiliary(const struct wm_event *event);

/* What the recorded command used in all, if the recorder could tell; else zeros. */
struct wm_cpu_time wm_profile_cpu_time(const struct wm_profile *profile);

/* Says when a filter cannot do what it seems to ask. */
#pragma once

#include "profile/profile.h"

/* Before the reading: fails if the recording has nothing for a filter to choose among. */
int cli_check_filters(const struct wm_profile *profile, struct wm_error *err);

/* After it, since only then is it known where --time lay. */
void cli_warn_of_filters(const struct wm_profile *profile);

/* For views of all of a thread's time, in which samples that --event drops seem never taken. */
void cli_warn_of_hidden_cpu_time(const struct wm_profile *profile);

/* For output that does not show its own emptiness, as a report does. */
void cli_warn_if_empty(const struct wm_profile *profile);

/* The sum of many recordings. The server adds up the samples; only distinct things come back. */
#pragma once

#include "fleet/selection.h"

/* -ESRCH if no sample matches. Free merged even on failure. */
int wm_fleet_query(struct wm_server *server, const struct wm_fleet_filter *filter,
		   struct wm_merged *merged, struct wm_warnings *warnings, struct wm_error *err);

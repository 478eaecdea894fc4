/* Why a fleet's slow spans were slow. The server sums their time by origin, and the typical ones'.
 */
#pragma once

#include "analysis/explain/explain.h"
#include "fleet/selection.h"

/* Zero-initialised is empty. */
struct wm_fleet_explanation {
	struct wm_merged merged;
	struct wm_timeline
		timeline; /* of a made-up profile, which only names the threads and stacks */
	struct wm_explanation explanation;
};

/* The filter must name a span. -ESRCH if none matches. Free the result even on failure. */
int wm_fleet_explain(struct wm_server *server, const struct wm_fleet_filter *filter,
		     struct wm_fleet_explanation *result, struct wm_warnings *warnings,
		     struct wm_error *err);
void wm_fleet_explanation_free(struct wm_fleet_explanation *result);

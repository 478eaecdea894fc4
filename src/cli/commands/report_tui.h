/* report --tui. */
#pragma once

#include "analysis/report/report.h"

/* Sets what a report and its profile need in order to be browsed. */
void cli_prepare_browsing(struct wm_report_options *report, struct wm_profile_options *asked);
/* Returns when the user quits. */
int cli_browse_report(const struct wm_report *report, struct wm_profile *profile,
		      struct wm_error *err);

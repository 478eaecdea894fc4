/* Which of an explanation's findings matter, and the remarks on what it does not know. */
#pragma once

#include "analysis/explain/explanation.h"

/* A time's share of the difference, or of the slow spans' time if they were in fact no slower. */
double wm_explanation_percent(const struct wm_explanation *explanation, int64_t time);

/* How many of the findings to show: at most limit, or for 0 those that matter. */
size_t wm_findings_shown(const struct wm_explanation *explanation, const struct wm_ranking *ranking,
			 size_t limit);

/* Only the remarks that end the text: what is not known, and why. There must be a slow span. */
void wm_explanation_write_notes(const struct wm_explanation *explanation,
				const struct wm_ranking *ranking, size_t shown, struct wm_out *out);

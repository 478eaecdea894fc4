/* Sums portions into causes, and those into the findings that people read. */
#pragma once

#include "analysis/explain/portions.h"

/* One cause for each node. Each portion then has its cause's id, until the ranking is sorted. */
int wm_rank_causes(struct wm_ranking *ranking, struct wm_portions *portions);
/* Once each cause has its frame: one finding for each frame. Each portion then has its finding's
 * id. */
int wm_rank_findings(struct wm_ranking *ranking, struct wm_portions *portions,
		     struct wm_call_tree *tree);
void wm_ranking_sort(struct wm_ranking *ranking);

#include "analysis/explain/causes.h"

#include "analysis/explain/activity.h"
#include "analysis/explain/choice.h"
#include "analysis/explain/divergence.h"
#include "analysis/explain/ranking.h"

/* Fewer samples than this may fall into short spans by chance. */
enum { SAMPLES_BEYOND_CHANCE = 8 };

static int add_segment(struct wm_portions *portions, const struct wm_segment *segment)
{
	struct wm_claim claim = { { segment->open[WM_SLOW], segment->open[WM_TYPICAL] },
				  segment->owner,
				  .apart = segment->owner == WM_NONE };

	return wm_portions_add_thread(portions, &claim, segment->thread, segment->begin,
				      segment->end);
}

static void account_for_the_rest(struct wm_explanation *explanation, const struct wm_balance *sides,
				 const double *spans)
{
	const struct wm_balance *slow = &sides[WM_SLOW];
	double unrecorded[WM_SIDES];

	explanation->unexplained = wm_explanation_difference(explanation);
	wm_vec_each(cause, &explanation->own.causes)
		explanation->unexplained -= cause->extra;
	for (size_t side = 0; side < WM_SIDES; side++) {
		double possible = sides[side].running + sides[side].unknown;
		double scale = sides[side].sampled > possible ? possible / sides[side].sampled : 1;

		unrecorded[side] =
			(sides[side].unknown - sides[side].sampled_while_unknown * scale) /
			spans[side];
	}
	explanation->unrecorded = wm_whole_ns(unrecorded[WM_SLOW] - unrecorded[WM_TYPICAL]);
	/* Not if they are slow for their waits, and only happen to have been sampled too. */
	explanation->slowed_by_sampling = slow->samples >= SAMPLES_BEYOND_CHANCE &&
					  slow->sampled > 3 * (slow->running + slow->unknown) &&
					  2 * slow->samples >= explanation->pools[WM_SLOW].count &&
					  2 * (slow->running + slow->unknown) / spans[WM_SLOW] >
						  (double)wm_explanation_difference(explanation);
}

int wm_find_causes(struct wm_explanation *explanation, const uint8_t *roles, const char *home)
{
	WM_CLEANUP(wm_portions_free) struct wm_portions portions = { explanation->timeline };
	WM_AUTO_VEC wm_segment_vec segments = {};
	struct wm_ranking *ranking = &explanation->own;
	const double spans[] = { (double)explanation->pools[WM_SLOW].count,
				 (double)(explanation->pools[WM_TYPICAL].count ?: 1) };
	int rc = wm_table_put(&portions.groups, &(struct wm_group_key){})
			 ? wm_segments_find(explanation->timeline, roles, &segments)
			 : -ENOMEM;

	wm_vec_each(segment, &segments)
		rc = rc ?: add_segment(&portions, segment);
	if (rc < 0 || wm_portions_weigh(&portions, spans) < 0 ||
	    wm_portions_name(&portions, &explanation->tree) < 0 ||
	    wm_rank_causes(ranking, &portions) < 0 ||
	    wm_find_divergence(explanation, &ranking->causes, home) < 0 ||
	    wm_rank_findings(ranking, &portions, &explanation->tree) < 0 ||
	    wm_compare_activity(explanation, &segments) < 0)
		return -ENOMEM;
	account_for_the_rest(explanation, portions.groups.items[0].sides, spans);
	wm_ranking_sort(ranking);
	return 0;
}

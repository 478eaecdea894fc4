#include "analysis/explain/explain.h"

#include "analysis/explain/causes.h"
#include "analysis/explain/choice.h"
#include "analysis/explain/origins.h"
#include "profile/origins/made_spans.h"

static void ranking_free(struct wm_ranking *ranking)
{
	wm_table_free(&ranking->causes);
	wm_table_free(&ranking->findings);
}

void wm_explanation_free(struct wm_explanation *explanation)
{
	wm_call_tree_free(&explanation->tree);
	ranking_free(&explanation->own);
	ranking_free(&explanation->origins);
	wm_table_free(&explanation->hops);
	wm_thread_pools_free(&explanation->threads);
	wm_vec_free(&explanation->story);
	wm_table_free(&explanation->activity);
}

static bool has_whole_spans(const struct wm_signposts *signposts)
{
	wm_vec_each(span, &signposts->spans)
		if (wm_span_is_whole(span))
			return true;
	return false;
}

int wm_settle_subject(struct wm_timeline *timeline, struct wm_question *question,
		      struct wm_error *err)
{
	const struct wm_signposts *signposts = wm_profile_signposts(timeline->profile);
	int rc = 0;

	/* A filter may be what has left no span. */
	if (!question->subject && !question->span && !question->label &&
	    !has_whole_spans(signposts) && !wm_filters_spans(timeline->profile) &&
	    wm_profile_states(timeline->profile)->has_switches) {
		question->subject = !question->slower_than && !question->has_id &&
						    wm_timeline_is_of_a_job(timeline)
					    ? WM_OF_ELAPSED
					    : WM_OF_BUSY;
		question->was_chosen = true;
	}
	if (question->subject)
		rc = question->subject == WM_OF_BUSY ? wm_timeline_make_busy_spans(timeline, err)
						     : wm_timeline_make_elapsed_span(timeline, err);
	return rc < 0 ? wm_error_prefix(err, rc, "%s",
					wm_reader_name(wm_profile_reader(timeline->profile)))
		      : 0;
}

static const char *home_of(const struct wm_signposts *signposts, const uint8_t *roles)
{
	const uint8_t *slow = memchr(roles, WM_SLOW, signposts->spans.count);

	return wm_signposts_site(signposts, signposts->spans.items[slow - roles].site)->function;
}

int wm_explain(const struct wm_timeline *timeline, const struct wm_question *question,
	       struct wm_explanation *explanation, struct wm_error *err)
{
	const struct wm_signposts *signposts = wm_profile_signposts(timeline->profile);
	WM_AUTO_FREE uint8_t *roles = malloc(signposts->spans.count + 1);

	*explanation = (struct wm_explanation){ timeline, *question, .tree.keys = WM_ORIGIN_KEYS };

	int rc = roles ? wm_choose_spans(explanation, roles, err) : -ENOMEM;

	if (rc == 0 && explanation->pools[WM_SLOW].count)
		rc = wm_find_causes(explanation, roles, home_of(signposts, roles))
			     ?: question->only_causes
				? 0
				: wm_find_origins(explanation, roles, home_of(signposts, roles));
	return rc < 0 ? wm_error_prefix(err, rc, "%s",
					wm_reader_name(wm_profile_reader(timeline->profile)))
		      : 0;
}

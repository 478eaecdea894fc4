#include "analysis/explain/choice.h"

#include <inttypes.h>

#include "analysis/explain/segments.h"
#include "analysis/spans/spans.h"

enum { SPANS_FOR_EACH_SLOW_ONE = 100 };

bool wm_filters_spans(const struct wm_profile *profile)
{
	const struct wm_filter *filter = wm_profile_filter(profile);

	return wm_profile_signposts(profile)->total &&
	       (filter->pids.count || filter->tids.count || filter->comms.count ||
		filter->time.start.kind || filter->time.end.kind);
}

static const struct wm_span_stats *find_stats(const struct wm_profile *profile,
					      const struct wm_span_summary *summary,
					      const char *name, int *rc, struct wm_error *err)
{
	WM_AUTO_VEC wm_word_vec names = {};

	wm_vec_each(stats, &summary->spans) {
		if (!stats->whole.count)
			continue;
		if (name ? strcmp(stats->key, name) == 0 : summary->spans.count == 1)
			return stats;
		if (!wm_vec_push(&names, stats->key)) {
			*rc = -ENOMEM;
			return NULL;
		}
	}
	if (!wm_filters_spans(profile))
		*rc = wm_fail_for_span_name(name, &names, err);
	else if (names.count)
		*rc = wm_error_prefix(err, wm_fail_for_span_name(name, &names, err),
				      "within the filters");
	else
		*rc = wm_fail(err, ESRCH, "no finished span passes the filters");
	return NULL;
}

/* The duration that all but the slowest few do not exceed. */
static uint64_t duration_below(const wm_span_refs *spans, size_t few)
{
	return few < spans->count ? wm_span_duration(spans->items[spans->count - 1 - few]) : 0;
}

/* What a thread did outside the filter's time is not known, so spans that reach there are out. */
static bool keep_inside_window(const struct wm_profile *profile, const wm_span_refs *all,
			       wm_span_refs *kept)
{
	wm_vec_each(span, all)
		if ((*span)->begin >= wm_profile_window_start(profile) &&
		    (*span)->end <= wm_profile_window_end(profile) && !wm_vec_push(kept, *span))
			return false;
	return true;
}

static uint8_t role_of(const struct wm_question *question, const struct wm_paired_span *span,
		       uint64_t longest_typical)
{
	if (question->has_id && span->arg == question->id)
		return WM_SLOW;
	if (wm_span_duration(span) <= longest_typical)
		return WM_TYPICAL;
	return question->has_id ? WM_ON_NEITHER_SIDE : WM_SLOW;
}

static void take_sides(struct wm_explanation *explanation, const wm_span_refs *spans,
		       uint8_t *roles)
{
	const struct wm_signposts *signposts = wm_profile_signposts(explanation->timeline->profile);
	struct wm_question *question = &explanation->question;
	size_t few = (spans->count + SPANS_FOR_EACH_SLOW_ONE - 1) / SPANS_FOR_EACH_SLOW_ONE;
	uint64_t longest_typical = question->slower_than ?: duration_below(spans, few);
	double totals[WM_SIDES] = {};

	if (question->has_id)
		longest_typical = duration_below(spans, spans->count / SPANS_FOR_EACH_SLOW_ONE);
	else
		question->slower_than = longest_typical;
	wm_vec_each(each, spans) {
		const struct wm_paired_span *span = *each;
		uint8_t role = role_of(question, span, longest_typical);

		roles[span - signposts->spans.items] = role;
		if (role >= WM_SIDES)
			continue;
		totals[role] += (double)wm_span_duration(span);
		explanation->pools[role].count++;
		explanation->pools[role].handed_over +=
			wm_signposts_emitter(signposts, span->began_on)->tid !=
			wm_signposts_emitter(signposts, span->ended_on)->tid;
	}
	for (size_t side = 0; side < WM_SIDES; side++)
		explanation->pools[side].mean =
			wm_whole_ns(totals[side] / (double)(explanation->pools[side].count ?: 1));
}

int wm_choose_spans(struct wm_explanation *explanation, uint8_t *roles, struct wm_error *err)
{
	const struct wm_profile *profile = explanation->timeline->profile;
	struct wm_question *question = &explanation->question;
	WM_CLEANUP(wm_span_summary_free) struct wm_span_summary summary = {};
	WM_AUTO_VEC wm_span_refs spans = {};
	int rc = wm_span_summarise(wm_profile_signposts(profile), &summary);
	const struct wm_span_stats *stats =
		rc < 0 ? NULL : find_stats(profile, &summary, question->span, &rc, err);

	if (!stats)
		return rc;
	if (!keep_inside_window(profile, &stats->whole, &spans))
		return -ENOMEM;
	if (!spans.count)
		return wm_fail(err, ESRCH, "no span '%s' lies wholly inside --time", stats->key);
	question->span = stats->key;
	memset(roles, WM_OF_ANOTHER_NAME, wm_profile_signposts(profile)->spans.count);
	wm_vec_each(span, &stats->whole)
		roles[*span - wm_profile_signposts(profile)->spans.items] = WM_ON_NEITHER_SIDE;
	take_sides(explanation, &spans, roles);
	if (question->has_id && !explanation->pools[WM_SLOW].count)
		return wm_fail(err, ESRCH, "no finished span '%s' has the argument %" PRIu64 "%s",
			       question->span, question->id,
			       wm_filters_spans(profile) ? " within the filters" : "");
	return 0;
}

#include "analysis/explain/choice.h"

#include <inttypes.h>

#include "analysis/explain/segments.h"
#include "profile/spans/windows.h"

enum { SPANS_FOR_EACH_SLOW_ONE = 100 };

bool wm_filters_spans(const struct wm_profile *profile)
{
	const struct wm_filter *filter = wm_profile_filter(profile);

	return wm_profile_signposts(profile)->total &&
	       (filter->pids.count || filter->tids.count || filter->comms.count ||
		filter->time.start.kind || filter->time.end.kind);
}

typedef WM_VEC(const struct wm_paired_span *) span_refs;

/* Those of finished spans, with the label if there is one. Equal names are equal pointers. */
static bool list_names(const struct wm_signposts *signposts, const char *text, wm_word_vec *names)
{
	struct wm_label_choice label = wm_choose_label(signposts, text);
	WM_TABLE(struct { const char *key; }) seen = {};
	bool fits = true;

	wm_vec_each(span, &signposts->spans)
		fits &= !wm_span_is_whole(span) ||
			(text && !wm_has_label(signposts, span, label)) ||
			wm_table_put(&seen, &wm_signposts_site(signposts, span->site)->name);
	wm_vec_each(name, &seen)
		fits = fits && wm_vec_push(names, name->key);
	wm_table_free(&seen);
	return fits;
}

/* Replaces the question's name with the signposts' own. */
static int settle_name(const struct wm_profile *profile, struct wm_question *question,
		       struct wm_error *err)
{
	WM_AUTO_VEC wm_word_vec names = {};

	if (!list_names(wm_profile_signposts(profile), question->span ? NULL : question->label,
			&names))
		return -ENOMEM;
	if (!names.count && question->label && !question->span)
		return wm_fail(
			err, ESRCH,
			"no finished span has '%s' in its label; see `waymark spans --by label`",
			question->label);
	wm_vec_each(name, &names)
		if (question->span ? strcmp(*name, question->span) == 0 : names.count == 1) {
			question->span = *name;
			return 0;
		}
	if (!wm_filters_spans(profile))
		return wm_fail_for_span_name(question->span, &names, err);
	if (names.count)
		return wm_error_prefix(err, wm_fail_for_span_name(question->span, &names, err),
				       "within the filters");
	return wm_fail(err, ESRCH, "no finished span passes the filters");
}

/* The duration that all but the slowest few do not exceed. Finding it byte by byte needs no sort.
 */
static uint64_t duration_below(const span_refs *spans, size_t few)
{
	uint64_t found = 0;

	for (int shift = 56; shift >= 0 && few < spans->count; shift -= 8) {
		size_t counts[256] = {}, byte = WM_COUNT(counts) - 1;

		wm_vec_each(span, spans)
			if ((wm_span_duration(*span) ^ found) >> shift < WM_COUNT(counts))
				counts[wm_span_duration(*span) >> shift & 0xff]++;
		while (few >= counts[byte])
			few -= counts[byte--];
		found |= (uint64_t)byte << shift;
	}
	return found;
}

/* What a thread did outside the filter's time is not known, so spans that reach there are out. */
static bool find_candidates(const struct wm_profile *profile, const char *name, uint8_t *roles,
			    span_refs *spans)
{
	const struct wm_signposts *signposts = wm_profile_signposts(profile);

	wm_vec_each(span, &signposts->spans) {
		bool is_one = wm_span_is_whole(span) &&
			      wm_signposts_site(signposts, span->site)->name == name;

		roles[span - signposts->spans.items] =
			is_one ? WM_ON_NEITHER_SIDE : WM_OF_ANOTHER_NAME;
		if (is_one && span->begin >= wm_profile_window_start(profile) &&
		    span->end <= wm_profile_window_end(profile) && !wm_vec_push(spans, span))
			return false;
	}
	return true;
}

static uint8_t role_of(const struct wm_question *question, const struct wm_paired_span *span,
		       bool has_label, uint64_t longest_typical)
{
	if ((question->has_id && span->arg == question->id) ||
	    (has_label && wm_span_duration(span) > question->slower_than))
		return WM_SLOW;
	if (wm_span_duration(span) <= longest_typical)
		return WM_TYPICAL;
	return question->has_id || question->label ? WM_ON_NEITHER_SIDE : WM_SLOW;
}

static void take_sides(struct wm_explanation *explanation, const span_refs *spans, uint8_t *roles)
{
	const struct wm_signposts *signposts = wm_profile_signposts(explanation->timeline->profile);
	struct wm_question *question = &explanation->question;
	size_t few = (spans->count + SPANS_FOR_EACH_SLOW_ONE - 1) / SPANS_FOR_EACH_SLOW_ONE;
	uint64_t longest_typical = question->slower_than ?: duration_below(spans, few);
	struct wm_label_choice label = wm_choose_label(signposts, question->label);
	double totals[WM_SIDES] = {};

	if (question->has_id || (question->label && !question->slower_than))
		longest_typical = duration_below(spans, spans->count / SPANS_FOR_EACH_SLOW_ONE);
	else
		question->slower_than = longest_typical;
	wm_vec_each(each, spans) {
		const struct wm_paired_span *span = *each;
		uint8_t role = role_of(question, span, wm_has_label(signposts, span, label),
				       longest_typical);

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
	WM_AUTO_VEC span_refs spans = {};
	int rc = settle_name(profile, question, err);

	if (rc < 0)
		return rc;
	if (!find_candidates(profile, question->span, roles, &spans))
		return -ENOMEM;
	if (!spans.count)
		return wm_fail(err, ESRCH, "no span '%s' lies wholly inside --time",
			       question->span);
	take_sides(explanation, &spans, roles);
	if (question->has_id && !explanation->pools[WM_SLOW].count)
		return wm_fail(err, ESRCH, "no finished span '%s' has the argument %" PRIu64 "%s",
			       question->span, question->id,
			       wm_filters_spans(profile) ? " within the filters" : "");
	if (question->label && !question->slower_than && !explanation->pools[WM_SLOW].count)
		return wm_fail(err, ESRCH,
			       "no finished span '%s' has '%s' in its label; see `waymark spans "
			       "--by label`",
			       question->span, question->label);
	return 0;
}

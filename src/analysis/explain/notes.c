#include "analysis/explain/notes.h"

#include "analysis/explain/names.h"
#include "base/text/units.h"
#include "profile/threads/elapsed.h"

enum {
	MOST_FINDINGS = 5,
	LEAST_PERCENT = 2,       /* of the difference, for a finding to be shown */
	LEAST_PERCENT_NOTED = 5, /* for what is not known to be remarked on */
};

double wm_explanation_percent(const struct wm_explanation *explanation, int64_t time)
{
	int64_t whole = wm_explanation_difference(explanation);

	if (whole <= 0)
		whole = explanation->pools[WM_SLOW].mean;
	return whole ? 100 * (double)time / (double)whole : 0;
}

size_t wm_findings_shown(const struct wm_explanation *explanation, const struct wm_ranking *ranking,
			 size_t limit)
{
	size_t most = WM_MIN(limit ?: MOST_FINDINGS, ranking->findings.count), shown = 0;

	while (shown < most && ranking->findings.items[shown].extra > 0 &&
	       (limit ||
		wm_explanation_percent(explanation, ranking->findings.items[shown].extra) >=
			LEAST_PERCENT))
		shown++;
	return shown;
}

/* What the findings that are shown lack. */
struct gaps {
	bool shared;
	bool stack;
	bool waker;
	bool pending;
	bool outsider;
};

static struct gaps find_gaps(const struct wm_explanation *explanation,
			     const struct wm_ranking *ranking, size_t shown)
{
	struct gaps gaps = {};

	for (size_t i = 0; i < shown; i++) {
		const struct wm_cause *finding = &ranking->findings.items[i];
		bool blocked = finding->key.kind == WM_STATE_BLOCKED;

		gaps.shared |= finding->key.apart && ranking == &explanation->own;
		gaps.pending |= finding->key.kind == WM_PENDING;
		gaps.outsider |= blocked && finding->waker.comm &&
				 !wm_waker_is_thread(finding->waker.thread) &&
				 !wm_waker_is_interrupt(finding->waker.thread);
		gaps.waker |= blocked && !finding->waker.comm;
		gaps.stack |= blocked &&
			      strcmp(wm_cause_name(explanation, finding), WM_NO_STACK_NAME) == 0;
	}
	return gaps;
}

static void note_gaps(const struct wm_explanation *explanation, const struct wm_ranking *ranking,
		      size_t shown, struct wm_out *notes)
{
	const struct wm_states *states = wm_profile_states(explanation->timeline->profile);
	uint64_t handed_over = explanation->pools[WM_SLOW].handed_over;
	struct gaps gaps = find_gaps(explanation, ranking, shown);

	if (gaps.shared)
		wm_out_text(notes, "Shared time had overlapping spans open on the thread: the work "
				   "may have been theirs.\n");
	if (gaps.pending)
		wm_out_text(notes, "While a span was pending, its event loop had time to spare: it "
				   "waited for a reply, a timer or the like.\n");
	if (gaps.outsider)
		wm_out_text(notes, "A trail ends at a process that was not recorded. To follow it, "
				   "record that one too, with -p or --cgroup.\n");
	if (handed_over && ranking == &explanation->own)
		wm_out_printf(notes,
			      "%s slow span%s ended on another thread, and it is mostly that "
			      "thread's time that is shown.\n",
			      wm_count_text(handed_over).text, wm_plural(handed_over));
	if (!gaps.stack && !gaps.waker)
		return;
	if (!states->has_wakers)
		wm_out_printf(
			notes,
			"The trail ends at a wait. Record as root to see %swho woke the threads.\n",
			gaps.stack ? "every wait's stack, and " : "");
	else if (states->detail_dropped)
		wm_out_text(notes, "While threads switched very often, the recorder left out "
				   "wakers and short waits' stacks.\n"
				   "Record with --all-waits to keep them.\n");
	else if (gaps.waker)
		wm_out_text(notes, "A wait without a waker was ended by a timer, a device, or a "
				   "process that was not recorded.\n");
}

/* Among origins, such time has findings of its own. */
static int64_t extra_of(const struct wm_explanation *explanation, unsigned kind, const char *name)
{
	int64_t extra = 0;

	wm_vec_each(finding, &explanation->origins.findings)
		if (finding->key.kind == kind &&
		    (!name || strstr(wm_cause_name(explanation, finding), name)))
			extra += finding->extra;
	return extra;
}

static void note_unexplained(const struct wm_explanation *explanation,
			     const struct wm_ranking *ranking, struct wm_out *notes)
{
	const struct wm_timeline *timeline = explanation->timeline;
	const struct wm_profile *profile = timeline->profile;
	bool is_own = ranking == &explanation->own;
	int64_t unrecorded =
		is_own ? explanation->unrecorded : extra_of(explanation, WM_STATE_UNKNOWN, NULL);
	int64_t unsampled = is_own ? explanation->unexplained - unrecorded
				   : extra_of(explanation, WM_STATE_RUNNING, "not sampled");

	if (wm_explanation_percent(explanation, unrecorded) >= LEAST_PERCENT_NOTED)
		wm_out_printf(
			notes, "%s is unexplained because %s.\n",
			wm_duration_text((uint64_t)unrecorded).text,
			explanation->question.subject == WM_OF_SUMS
				? "waits were not recorded, or not pushed"
			: !wm_profile_states(profile)->has_switches ? "waits were not recorded"
			: wm_profile_states(profile)->detail_dropped
				? "the recorder left out waits while threads switched very often"
				: "the recording lacks the threads' switches for that time");
	if (wm_explanation_percent(explanation, unsampled) < LEAST_PERCENT_NOTED)
		return;
	wm_out_printf(notes, "%s is unexplained CPU time that no sample covers",
		      wm_duration_text((uint64_t)unsampled).text);
	if (explanation->question.subject == WM_OF_SUMS)
		wm_out_text(notes, ": ask for more hosts or a longer time.\n");
	else if (timeline->cpu_event == WM_NONE)
		wm_out_text(notes, ": no recorded event measures CPU time.\n");
	else if (wm_profile_header(profile)->events.items[timeline->cpu_event].attr.flags &
		 WM_ATTR_EXCLUDE_KERNEL)
		wm_out_text(notes, ": record as root to sample the kernel, or with a higher -F.\n");
	else
		wm_out_text(notes, ": record for longer, or with a higher -F.\n");
}

void wm_explanation_write_notes(const struct wm_explanation *explanation,
				const struct wm_ranking *ranking, size_t shown, struct wm_out *out)
{
	WM_AUTO_OUT struct wm_out notes = WM_OUT_MEMORY;

	if (explanation->slowed_by_sampling)
		wm_out_text(&notes, "These spans are so short that being sampled is what made them "
				    "slow: raise --slower-than.\n");
	note_gaps(explanation, ranking, shown, &notes);
	note_unexplained(explanation, ranking, &notes);
	if (notes.size)
		wm_out_printf(out, "\n%s", wm_out_string(&notes));
	out->error = out->error ?: notes.error;
}

/* The spans of both sides, by name. */
#include "analysis/spans/spans.h"
#include "analysis/diff/diff.h"

enum { BATCHES = 20 };

static struct wm_span_change *span_named(struct wm_diff *diff, struct wm_strings *names,
					 const char *name)
{
	uint32_t id = wm_strings_id(names, name, strlen(name));

	if (id == WM_NONE || !wm_vec_extend_to(&diff->spans, (size_t)id + 1))
		return NULL;
	diff->spans.items[id].name = name;
	return &diff->spans.items[id];
}

static int earlier_first(const void *left, const void *right)
{
	const struct wm_paired_span *const *a = left, *const *b = right;

	return WM_COMPARE((*a)->begin, (*b)->begin);
}

/* Slow spans come in bursts, so many of them say less about the mean than their number suggests. */
static void add_batches(wm_span_refs *spans, struct wm_moments *batches)
{
	wm_vec_sort(spans, earlier_first);
	for (size_t i = 0, next = 0; i < BATCHES; i++) {
		struct wm_moments batch = {};

		for (; next < spans->count * (i + 1) / BATCHES; next++)
			wm_moments_add(&batch, (double)wm_span_duration(spans->items[next]));
		if (batch.count)
			wm_moments_add(batches, batch.mean);
	}
}

static int gather_side(struct wm_diff *diff, struct wm_strings *names, int side)
{
	WM_CLEANUP(wm_span_summary_free) struct wm_span_summary summary = {};
	int rc = wm_span_summarise(wm_profile_signposts(diff->sides[side].profile), &summary);

	if (rc < 0)
		return rc;
	wm_vec_each(stats, &summary.spans) {
		if (!stats->whole.count)
			continue;

		struct wm_span_change *change = span_named(diff, names, stats->key);

		if (!change)
			return -ENOMEM;
		wm_vec_each(span, &stats->whole)
			wm_moments_add(&change->durations[side], (double)wm_span_duration(*span));
		change->mean.values[side] = change->durations[side].mean;
		change->p50[side] = wm_span_percentile(stats, 500);
		change->p99[side] = wm_span_percentile(stats, 990);
		add_batches(&stats->whole, &change->batches[side]);
	}
	return 0;
}

int wm_diff_gather_spans(struct wm_diff *diff)
{
	WM_CLEANUP(wm_strings_free) struct wm_strings names = {};

	return gather_side(diff, &names, WM_BEFORE) ?: gather_side(diff, &names, WM_AFTER);
}

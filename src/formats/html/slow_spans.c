/*
 * What `waymark explain` finds for each span name, at several thresholds. They are worked out here
 * and not in the page, so that the two cannot disagree.
 */
#include "analysis/explain/explain.h"
#include "analysis/spans/spans.h"
#include "formats/html/page.h"

enum { MOST_SLOW_SPANS_OF_A_NAME = 10, MOST_FINDINGS = 12, MOST_STACKS = 3 };
/*
 * An explanation may take a pass over all samples, stretches and spans. The page gets as many as
 * fit these steps, which take a second or two, but within these limits.
 */
enum {
	STEPS = 16 * 1000 * 1000,
	STEPS_OF_A_SPAN = 8,
	FEWEST_SLOW_SPANS = 4,
	MOST_SLOW_SPANS = 400
};

static size_t count_affordable(const struct wm_timeline *timeline)
{
	size_t steps = 1 + STEPS_OF_A_SPAN * wm_profile_signposts(timeline->profile)->spans.count;

	wm_vec_each(track, &timeline->tracks)
		steps += track->samples.count + track->stretches.count;
	return WM_MIN(WM_MAX(STEPS / steps, FEWEST_SLOW_SPANS), MOST_SLOW_SPANS);
}

/* Round durations above the median, each of which leaves fewer spans above it than the last. */
static bool list_thresholds(const struct wm_span_stats *stats, wm_u64_vec *thresholds)
{
	static const uint64_t tenths[] = { 10, 15, 20, 30, 50, 70 };
	const wm_span_refs *spans = &stats->whole;
	uint64_t median = wm_span_percentile(stats, 500);
	size_t quick = 0;

	for (uint64_t unit = 1; unit < UINT64_MAX / 100; unit *= 10) {
		for (size_t i = 0; i < WM_COUNT(tenths); i++) {
			uint64_t threshold = tenths[i] * unit;
			size_t before = quick;

			while (threshold >= median && quick < spans->count &&
			       wm_span_duration(spans->items[quick]) <= threshold)
				quick++;
			if (quick > before && quick < spans->count &&
			    !wm_vec_push(thresholds, threshold))
				return false;
		}
	}
	return true;
}

/* Without the C library's insides, as in explain's text. */
static void write_path(struct wm_page *page, const struct wm_explanation *explanation,
		       uint32_t node)
{
	WM_AUTO_VEC wm_u32_vec path = {};

	page->exhausted |= !wm_node_path(&explanation->tree, node, &path);

	struct wm_path_parts parts = wm_divide_path(&explanation->tree, &path);

	wm_json_begin_array(&page->json, "stack");
	for (size_t i = 0; i < path.count; i++) {
		const struct wm_label_key *label = wm_node_label(&explanation->tree, path.items[i]);

		if (!label->is_cut && (i < parts.first || (i >= parts.end && i < parts.kernel)))
			continue;
		wm_json_begin_array(&page->json, NULL);
		wm_json_string(&page->json, NULL, label->function);
		wm_json_bool(&page->json, NULL, label->in_kernel);
		wm_json_end_array(&page->json);
	}
	wm_json_end_array(&page->json);
}

static void write_causes(struct wm_page *page, const struct wm_explanation *explanation,
			 const struct wm_cause *finding)
{
	struct wm_json *json = &page->json;
	size_t written = 0;

	wm_json_begin_array(json, "causes");
	wm_vec_each(cause, &explanation->own.causes) {
		if (written == MOST_STACKS || cause->extra <= 0)
			break;
		if (!wm_finding_has(finding, cause))
			continue;
		wm_json_begin_object(json, NULL);
		write_path(page, explanation, cause->key.node);
		wm_json_end_object(json);
		written++;
	}
	wm_json_end_array(json);
}

/* Those that the page gets, which come first. */
static size_t count_findings(const struct wm_explanation *explanation)
{
	size_t count = 0;

	while (count < WM_MIN(explanation->own.findings.count, MOST_FINDINGS) &&
	       explanation->own.findings.items[count].extra > 0)
		count++;
	return count;
}

static void write_finding(struct wm_page *page, const struct wm_explanation *explanation,
			  const struct wm_cause *finding)
{
	WM_AUTO_OUT struct wm_out origin = WM_OUT_MEMORY;
	struct wm_json *json = &page->json;

	wm_finding_write_callers(explanation, &explanation->own.findings, finding,
				 count_findings(explanation), &origin);
	page->exhausted |= origin.error != 0;
	wm_json_begin_object(json, NULL);
	wm_json_string(json, "origin", wm_out_string(&origin));
	wm_json_string(json, "kind", wm_cause_kind(finding));
	wm_json_string(json, "name", wm_cause_name(explanation, finding) ?: "waiting for a CPU");
	wm_json_i64(json, "extra", finding->extra);
	wm_json_i64(json, "margin", finding->margin);
	wm_json_bool(json, "shared", finding->key.apart);
	wm_json_u64(json, "spans", finding->spans);
	wm_json_i64(json, "example", finding->example == WM_NONE ? -1 : (int64_t)finding->example);
	write_causes(page, explanation, finding);
	if (finding->waker.comm) {
		wm_json_begin_object(json, "waker");
		wm_json_string(json, "comm", finding->waker.comm);
		wm_json_double(json, "share", finding->waker.share);
		write_path(page, explanation, finding->waker.node);
		wm_json_end_object(json);
	}
	wm_json_end_object(json);
}

static void write_pool(struct wm_json *json, const char *key, const struct wm_pool *pool)
{
	wm_json_begin_object(json, key);
	wm_json_u64(json, "count", pool->count);
	wm_json_i64(json, "mean", pool->mean);
	wm_json_end_object(json);
}

/* A threshold of 0 leaves the choice to explain. */
static int write_tail(struct wm_page *page, const char *name, uint64_t threshold,
		      struct wm_error *err)
{
	WM_CLEANUP(wm_explanation_free) struct wm_explanation explanation = {};
	WM_AUTO_OUT struct wm_out notes = WM_OUT_MEMORY;
	struct wm_json *json = &page->json;
	int rc = wm_explain(&page->timeline,
			    &(struct wm_question){ name, threshold, .only_causes = true },
			    &explanation, err);

	if (rc < 0 || !explanation.pools[WM_SLOW].count)
		return rc;
	wm_explanation_write_notes(&explanation, &explanation.own,
				   wm_findings_shown(&explanation, &explanation.own, 0), &notes);
	wm_json_begin_object(json, NULL);
	wm_json_i64(json, "name", wm_page_intern(page, span_names, &name));
	wm_json_u64(json, "threshold", explanation.question.slower_than);
	wm_json_bool(json, "isDefault", !threshold);
	write_pool(json, "slow", &explanation.pools[WM_SLOW]);
	write_pool(json, "typical", &explanation.pools[WM_TYPICAL]);
	wm_json_i64(json, "unexplained", explanation.unexplained);
	wm_json_string(json, "notes", wm_out_string(&notes));
	wm_json_begin_array(json, "findings");
	for (size_t i = 0; i < count_findings(&explanation); i++)
		write_finding(page, &explanation, &explanation.own.findings.items[i]);
	wm_json_end_array(json);
	wm_json_end_object(json);
	return notes.error;
}

static int write_slow_spans_of(struct wm_page *page, const struct wm_span_stats *stats, size_t most,
			       struct wm_error *err)
{
	WM_AUTO_VEC wm_u64_vec thresholds = {};
	int rc = list_thresholds(stats, &thresholds) ? write_tail(page, stats->key, 0, err)
						     : -ENOMEM;
	size_t wanted = WM_MIN(most - 1, thresholds.count);

	for (size_t i = 0; rc == 0 && i < wanted; i++) {
		size_t middle_of_share = (2 * i + 1) * thresholds.count / (2 * wanted);

		rc = write_tail(page, stats->key, thresholds.items[middle_of_share], err);
	}
	return rc;
}

/* The page draws system calls as spans too, but the time to explain is for the program's own. */
static bool has_tail(const struct wm_page *page, const struct wm_span_stats *stats)
{
	return stats->whole.count &&
	       !wm_site_is_op(wm_signposts_site(wm_profile_signposts(page->profile),
						stats->sites.items[0]));
}

int wm_page_write_slow_spans(struct wm_page *page, struct wm_error *err)
{
	const struct wm_filter *filter = wm_profile_filter(page->profile);
	WM_CLEANUP(wm_span_summary_free) struct wm_span_summary summary = {};
	size_t affordable = count_affordable(&page->timeline);
	int rc = 0;

	/* These filters take away time that an explanation has to account for. */
	if (!wm_filter_has_spans(filter) && !filter->dsos.count)
		rc = wm_span_summarise(wm_profile_signposts(page->profile), &summary);

	size_t names = 0, written = 0;

	wm_vec_each(stats, &summary.spans)
		names += names < affordable && has_tail(page, stats);

	wm_json_begin_array(&page->json, "tails");
	wm_vec_each(stats, &summary.spans)
		if (rc == 0 && has_tail(page, stats) && written++ < names)
			rc = write_slow_spans_of(
				page, stats, WM_MIN(affordable / names, MOST_SLOW_SPANS_OF_A_NAME),
				err);
	wm_json_end_array(&page->json);
	return rc;
}

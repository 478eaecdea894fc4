#include "analysis/spans/spans.h"

static void free_instants(wm_instant_stats_table *table)
{
	wm_vec_each(stats, table) {
		wm_vec_free(&stats->sites);
		wm_table_free(&stats->stacks);
	}
	wm_table_free(table);
}

void wm_span_summary_free(struct wm_span_summary *summary)
{
	wm_vec_each(stats, &summary->spans) {
		wm_vec_free(&stats->sites);
		wm_vec_free(&stats->whole);
		wm_vec_free(&stats->never_ended);
	}
	wm_vec_free(&summary->spans);
	free_instants(&summary->marks);
	free_instants(&summary->counters);
}

/* seen has a flag for each site. */
static bool note_site(wm_u32_vec *sites, bool *seen, uint32_t site)
{
	if (seen[site])
		return true;
	seen[site] = true;
	return wm_vec_push(sites, site);
}

static int by_duration(const void *first, const void *second)
{
	const struct wm_paired_span *a = *(const struct wm_paired_span *const *)first;
	const struct wm_paired_span *b = *(const struct wm_paired_span *const *)second;

	return WM_COMPARE(wm_span_duration(a), wm_span_duration(b)) ?: WM_COMPARE(b, a);
}

static int by_total(const void *first, const void *second)
{
	const struct wm_span_stats *a = first, *b = second;

	return WM_COMPARE(b->total, a->total) ?: strcmp(a->key, b->key) ?: strcmp(a->label ?: "", b->label ?: "");
}

static int by_count(const void *first, const void *second)
{
	const struct wm_instant_stats *a = first, *b = second;

	return WM_COMPARE(b->count, a->count) ?: strcmp(a->key, b->key);
}

static int by_stack_count(const void *first, const void *second)
{
	const struct wm_stack_count *a = first, *b = second;

	return WM_COMPARE(b->count, a->count) ?: WM_COMPARE(a->key, b->key);
}

static bool add_span(struct wm_span_stats *stats, const struct wm_paired_span *span)
{
	if (span->began_on == WM_NONE) {
		stats->never_began++;
		return true;
	}

	wm_span_refs *list = wm_span_is_whole(span) ? &stats->whole : &stats->never_ended;

	stats->total += wm_span_duration(span);
	return wm_vec_push(list, span);
}

struct row_finder {
	WM_TABLE(struct named_row {
		struct row_name {
			const char *name;
			const char *label;
		} key;
	}) rows; /* in step with the summary's */
	WM_TABLE(struct labelled_site {
		struct site_and_label {
			uint32_t site;
			uint32_t label;
		} key;
		uint32_t row;
	}) sites;
};

static void free_finder(struct row_finder *finder)
{
	wm_table_free(&finder->rows);
	wm_table_free(&finder->sites);
}

/* NULL when memory runs out. */
static struct wm_span_stats *row_of(struct row_finder *finder, const struct wm_signposts *signposts,
				    const struct wm_paired_span *span,
				    struct wm_span_summary *summary)
{
	struct site_and_label key = { span->site, summary->by_label ? span->label : 0 };
	struct labelled_site *site = wm_table_get(&finder->sites, &key);

	if (site)
		return &summary->spans.items[site->row];

	struct row_name name = { wm_signposts_site(signposts, span->site)->name,
				 key.label ? wm_span_label_of(signposts, span) : NULL };
	const struct named_row *row = wm_table_put(&finder->rows, &name);

	site = wm_table_put(&finder->sites, &key);
	if (!row || !site || !wm_vec_extend_to(&summary->spans, finder->rows.count))
		return NULL;
	site->row = wm_table_id(&finder->rows, row);

	struct wm_span_stats *stats = &summary->spans.items[site->row];

	stats->key = name.name;
	stats->label = name.label;
	return wm_vec_push(&stats->sites, span->site) ? stats : NULL;
}

static bool summarise_spans(const struct wm_signposts *signposts, struct wm_span_summary *summary)
{
	WM_CLEANUP(free_finder) struct row_finder finder = {};

	wm_vec_each(span, &signposts->spans) {
		struct wm_span_stats *stats = row_of(&finder, signposts, span, summary);

		if (!stats || !add_span(stats, span))
			return false;
	}
	wm_vec_each(stats, &summary->spans)
		wm_vec_sort(&stats->whole, by_duration);
	wm_vec_sort(&summary->spans, by_total);
	return true;
}

static bool add_instant(struct wm_instant_stats *stats, const struct wm_instant *instant)
{
	int64_t value = (int64_t)instant->args[0];

	stats->min = stats->count ? WM_MIN(stats->min, value) : value;
	stats->max = stats->count ? WM_MAX(stats->max, value) : value;
	stats->last = instant;
	stats->count++;
	if (instant->stack == WM_EMPTY_STACK)
		return true;

	struct wm_stack_count *stack = wm_table_put(&stats->stacks, &instant->stack);

	if (stack)
		stack->count++;
	return stack;
}

static bool summarise_instants(const struct wm_signposts *signposts, const wm_instant_vec *list,
			       wm_instant_stats_table *table)
{
	WM_AUTO_FREE bool *seen = calloc(signposts->sites.count + 1, sizeof(*seen));

	wm_vec_each(instant, list) {
		struct wm_instant_stats *stats =
			wm_table_put(table, &signposts->sites.items[instant->site].name);

		if (!seen || !stats || !note_site(&stats->sites, seen, instant->site) ||
		    !add_instant(stats, instant))
			return false;
	}
	wm_vec_each(stats, table)
		wm_vec_sort(&stats->stacks, by_stack_count);
	wm_vec_sort(table, by_count);
	return true;
}

int wm_span_summarise(const struct wm_signposts *signposts, struct wm_span_summary *summary)
{
	return summarise_spans(signposts, summary) &&
			       summarise_instants(signposts, &signposts->marks, &summary->marks) &&
			       summarise_instants(signposts, &signposts->counters,
						  &summary->counters)
		       ? 0
		       : -ENOMEM;
}

uint64_t wm_span_percentile(const struct wm_span_stats *stats, unsigned thousandths)
{
	size_t rank = (stats->whole.count * thousandths + 999) / 1000;

	return stats->whole.count ? wm_span_duration(stats->whole.items[rank ? rank - 1 : 0]) : 0;
}

void wm_span_histogram(const struct wm_span_stats *stats, uint64_t counts[WM_LATENCY_BUCKETS])
{
	memset(counts, 0, WM_LATENCY_BUCKETS * sizeof(*counts));
	wm_vec_each(span, &stats->whole) {
		uint64_t duration = wm_span_duration(*span);

		counts[duration ? 64 - __builtin_clzll(duration) : 0]++;
	}
}

bool wm_stack_functions(struct wm_profile *profile, uint32_t stack, wm_word_vec *functions)
{
	for (; stack != WM_EMPTY_STACK;
	     stack = wm_stack_top(wm_profile_stacks(profile), stack).caller) {
		const struct wm_frames *frames =
			wm_names_of(wm_profile_names(profile),
				    wm_stack_top(wm_profile_stacks(profile), stack).location);

		if (!frames)
			return false;
		for (size_t i = frames->count; i-- > 0;)
			if (!wm_vec_push(functions, frames->items[i].function))
				return false;
	}
	return true;
}

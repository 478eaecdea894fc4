/* What `waymark spans` shows: for each name, its spans' latencies, its marks, or its counter. */
#pragma once

#include "profile/profile.h"

/* Bucket n holds the durations from 2^(n-1) up to 2^n nanoseconds; bucket 0 holds zero. */
enum { WM_LATENCY_BUCKETS = 65 };

typedef WM_VEC(const struct wm_paired_span *) wm_span_refs;

struct wm_span_stats {
	const char *key;   /* the name */
	const char *label; /* in a summary by label, unless they have none */
	wm_u32_vec sites;
	wm_span_refs whole;       /* the quickest first */
	wm_span_refs never_ended; /* the earliest first */
	uint64_t never_began;
	uint64_t total;
};

/* Of marks, or of a counter's values. */
struct wm_instant_stats {
	const char *key; /* the name */
	wm_u32_vec sites;
	uint64_t count;
	int64_t min;
	int64_t max;
	const struct wm_instant *last;
	WM_TABLE(struct wm_stack_count {
		uint32_t key; /* stack */
		uint64_t count;
	}) stacks; /* the most frequent first */
};

typedef WM_TABLE(struct wm_instant_stats) wm_instant_stats_table;

/* Sorted, the largest total or count first, so walk the tables but look nothing up in them. */
struct wm_span_summary {
	bool by_label; /* the caller's choice: a row for each name and label */
	WM_VEC(struct wm_span_stats) spans;
	wm_instant_stats_table marks;
	wm_instant_stats_table counters;
};

/* summary starts empty and borrows from signposts. Free it even on failure. */
int wm_span_summarise(const struct wm_signposts *signposts, struct wm_span_summary *summary);
void wm_span_summary_free(struct wm_span_summary *summary);

/* The least duration that so many thousandths of the whole spans do not exceed; 0 without any. */
uint64_t wm_span_percentile(const struct wm_span_stats *stats, unsigned thousandths);
void wm_span_histogram(const struct wm_span_stats *stats, uint64_t counts[WM_LATENCY_BUCKETS]);

static inline uint64_t wm_latency_bucket_start(size_t bucket)
{
	return bucket ? UINT64_C(1) << (bucket - 1) : 0;
}

/* Appends the functions of a stack, innermost first. False when memory runs out. */
bool wm_stack_functions(struct wm_profile *profile, uint32_t stack, wm_word_vec *functions);

struct wm_span_report {
	struct wm_profile *profile;
	const struct wm_span_summary *summary;
	size_t listed; /* instances or stacks, for each name */
};

/* width is the terminal's, or 0. */
void wm_spans_write_text(const struct wm_span_report *report, size_t width, struct wm_out *out);
void wm_spans_write_json(const struct wm_span_report *report, struct wm_out *out);
void wm_spans_write_csv(const struct wm_span_report *report, struct wm_out *out);

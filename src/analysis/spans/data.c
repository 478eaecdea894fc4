/* Spans for programs: JSON and CSV. */
#include <inttypes.h>

#include "analysis/spans/spans.h"
#include "base/text/escape.h"
#include "base/text/json.h"

static const struct {
	const char *key;
	unsigned thousandths;
} percentiles[] = { { "min_ns", 0 },   { "p50_ns", 500 },  { "p90_ns", 900 },
		    { "p99_ns", 990 }, { "p999_ns", 999 }, { "max_ns", 1000 } };

static void begin_row(const struct wm_span_report *report, struct wm_json *json, const char *name,
		      uint64_t count, const wm_u32_vec *sites)
{
	wm_json_begin_object(json, NULL);
	wm_json_string(json, "name", name);
	wm_json_u64(json, "count", count);
	wm_json_begin_array(json, "sites");
	wm_vec_each(id, sites) {
		const struct wm_site *site =
			wm_signposts_site(wm_profile_signposts(report->profile), *id);

		if (!site->file[0])
			continue;
		wm_json_begin_object(json, NULL);
		wm_json_string(json, "file", site->file);
		wm_json_u64(json, "line", site->line);
		wm_json_string(json, "function", site->function);
		wm_json_end_object(json);
	}
	wm_json_end_array(json);
}

static void write_instance(const struct wm_span_report *report, struct wm_json *json,
			   const struct wm_paired_span *span)
{
	const struct wm_signposts *signposts = wm_profile_signposts(report->profile);
	const struct wm_emitter_key *began_on = wm_signposts_emitter(signposts, span->began_on);

	wm_json_begin_object(json, NULL);
	wm_json_u64(json, "arg", span->arg);
	wm_json_string(json, "label", wm_span_label_of(signposts, span));
	wm_json_u64(json, "begin_ns", span->begin);
	wm_json_i64(json, "pid", began_on->pid);
	wm_json_i64(json, "tid", began_on->tid);
	wm_json_string(json, "comm", began_on->comm);
	if (wm_span_is_whole(span)) {
		wm_json_u64(json, "duration_ns", wm_span_duration(span));
		wm_json_i64(json, "end_tid", wm_signposts_emitter(signposts, span->ended_on)->tid);
	}
	wm_json_end_object(json);
}

static void write_histogram(struct wm_json *json, const struct wm_span_stats *stats)
{
	uint64_t counts[WM_LATENCY_BUCKETS];

	wm_span_histogram(stats, counts);
	wm_json_begin_array(json, "histogram");
	for (size_t i = 0; i < WM_LATENCY_BUCKETS; i++) {
		if (!counts[i])
			continue;
		wm_json_begin_object(json, NULL);
		wm_json_u64(json, "from_ns", wm_latency_bucket_start(i));
		wm_json_u64(json, "count", counts[i]);
		wm_json_end_object(json);
	}
	wm_json_end_array(json);
}

static void write_span(const struct wm_span_report *report, struct wm_json *json,
		       const struct wm_span_stats *stats)
{
	size_t count = stats->whole.count;

	begin_row(report, json, stats->key, count, &stats->sites);
	if (report->summary->by_label)
		wm_json_string(json, "label", stats->label);
	wm_json_u64(json, "total_ns", stats->total);
	for (size_t i = 0; i < WM_COUNT(percentiles); i++)
		wm_json_u64_if(json, percentiles[i].key, count,
			       count ? wm_span_percentile(stats, percentiles[i].thousandths) : 0);
	wm_json_u64(json, "never_ended", stats->never_ended.count);
	wm_json_u64(json, "never_began", stats->never_began);
	write_histogram(json, stats);
	wm_json_begin_array(json, "slowest");
	for (size_t i = 0; i < WM_MIN(count, report->listed); i++)
		write_instance(report, json, stats->whole.items[count - 1 - i]);
	wm_json_end_array(json);
	wm_json_begin_array(json, "unfinished");
	for (size_t i = 0; i < WM_MIN(stats->never_ended.count, report->listed); i++)
		write_instance(report, json, stats->never_ended.items[i]);
	wm_json_end_array(json);
	wm_json_end_object(json);
}

static void write_stack(const struct wm_span_report *report, struct wm_json *json,
			const struct wm_stack_count *stack)
{
	WM_AUTO_VEC wm_word_vec functions = {};

	if (!wm_stack_functions(report->profile, stack->key, &functions))
		json->out->error = -ENOMEM;
	wm_json_begin_object(json, NULL);
	wm_json_u64(json, "count", stack->count);
	wm_json_begin_array(json, "stack");
	for (size_t i = functions.count; i-- > 0;)
		wm_json_string(json, NULL, functions.items[i]);
	wm_json_end_array(json);
	wm_json_end_object(json);
}

static void write_mark(const struct wm_span_report *report, struct wm_json *json,
		       const struct wm_instant_stats *stats)
{
	begin_row(report, json, stats->key, stats->count, &stats->sites);
	wm_json_u64(json, "last_ns", stats->last->time);
	wm_json_begin_array(json, "last_args");
	wm_json_u64(json, NULL, stats->last->args[0]);
	wm_json_u64(json, NULL, stats->last->args[1]);
	wm_json_end_array(json);
	wm_json_begin_array(json, "stacks");
	wm_vec_each(stack, &stats->stacks)
		write_stack(report, json, stack);
	wm_json_end_array(json);
	wm_json_end_object(json);
}

void wm_spans_write_json(const struct wm_span_report *report, struct wm_out *out)
{
	struct wm_json json = { out };

	wm_json_begin_object(&json, NULL);
	wm_json_begin_array(&json, "spans");
	wm_vec_each(stats, &report->summary->spans)
		write_span(report, &json, stats);
	wm_json_end_array(&json);
	wm_json_begin_array(&json, "marks");
	wm_vec_each(stats, &report->summary->marks)
		write_mark(report, &json, stats);
	wm_json_end_array(&json);
	wm_json_begin_array(&json, "counters");
	wm_vec_each(stats, &report->summary->counters) {
		begin_row(report, &json, stats->key, stats->count, &stats->sites);
		wm_json_i64(&json, "min", stats->min);
		wm_json_i64(&json, "max", stats->max);
		wm_json_i64(&json, "last", (int64_t)stats->last->args[0]);
		wm_json_end_object(&json);
	}
	wm_json_end_array(&json);
	wm_json_u64(&json, "dropped", wm_profile_signposts(report->profile)->dropped);
	wm_json_end_object(&json);
}

/* The cells that only spans fill: their total, their percentiles and two counts. */
#define SPAN_CELLS (1 + WM_COUNT(percentiles) + 2)

static void begin_csv_row(struct wm_out *out, const char *kind, const char *name, uint64_t count)
{
	wm_out_printf(out, "%s,", kind);
	wm_out_csv(out, name);
	wm_out_printf(out, ",%" PRIu64, count);
}

static void write_empty_csv_row(struct wm_out *out, const char *kind, const char *name,
				uint64_t count)
{
	begin_csv_row(out, kind, name, count);
	wm_out_repeat(out, ',', SPAN_CELLS);
	wm_out_text(out, ",,,,\n");
}

void wm_spans_write_csv(const struct wm_span_report *report, struct wm_out *out)
{
	wm_out_text(out, "kind,name,count,total_ns");
	for (size_t i = 0; i < WM_COUNT(percentiles); i++)
		wm_out_printf(out, ",%s", percentiles[i].key);
	wm_out_text(out, ",never_ended,never_began,min,max,last,label\n");
	wm_vec_each(stats, &report->summary->spans) {
		begin_csv_row(out, "span", stats->key, stats->whole.count);
		wm_out_printf(out, ",%" PRIu64, stats->total);
		for (size_t i = 0; i < WM_COUNT(percentiles); i++) {
			wm_out_char(out, ',');
			if (stats->whole.count)
				wm_out_decimal(
					out, wm_span_percentile(stats, percentiles[i].thousandths),
					0, ' ');
		}
		wm_out_printf(out, ",%zu,%" PRIu64 ",,,,", stats->never_ended.count,
			      stats->never_began);
		wm_out_csv(out, stats->label ?: "");
		wm_out_char(out, '\n');
	}
	wm_vec_each(stats, &report->summary->marks)
		write_empty_csv_row(out, "mark", stats->key, stats->count);
	wm_vec_each(stats, &report->summary->counters) {
		begin_csv_row(out, "counter", stats->key, stats->count);
		wm_out_repeat(out, ',', SPAN_CELLS);
		wm_out_printf(out, ",%" PRId64 ",%" PRId64 ",%" PRId64 ",\n", stats->min,
			      stats->max, (int64_t)stats->last->args[0]);
	}
	if (wm_profile_signposts(report->profile)->dropped)
		write_empty_csv_row(out, "dropped", "",
				    wm_profile_signposts(report->profile)->dropped);
}

#include "fleet/query.h"

#include <inttypes.h>

#include "base/text/units.h"
#include "fleet/labels.h"
#include "fleet/schema.h"
#include "fleet/wire.h"
#include "perfdata/payload/unsampled.h"

/*
 * So many fit ClickHouse's default limit on a query's size, even when it is rewritten for shards.
 */
enum { IDS_AT_ONCE = 5000 };

struct query {
	struct wm_server *server;
	const struct wm_fleet_filter *filter;
	struct wm_merged *merged;
	struct wm_warnings *warnings;
	/* Pieces of SQL */
	struct wm_out recordings; /* FROM on: a group for each recording that matches */
	struct wm_out days;       /* true of the partitions that hold their rows */
	struct wm_out pushes;     /* true of their rows */
};

static void query_free(struct query *query)
{
	wm_out_free(&query->recordings);
	wm_out_free(&query->days);
	wm_out_free(&query->pushes);
}

void wm_merged_free(struct wm_merged *merged)
{
	wm_table_free(&merged->events);
	wm_vec_free(&merged->sums);
	wm_table_free(&merged->stacks);
	wm_table_free(&merged->frames);
	wm_vec_free(&merged->frame_list);
	wm_vec_free(&merged->function_list);
	wm_strings_free(&merged->strings);
}

static void write_label_test(const char *label, struct wm_out *sql)
{
	bool is_host = wm_starts_with(label, WM_HOST_LABEL);

	wm_out_text(sql, is_host ? " OR equals(host, " : " OR has(labels, ");
	wm_wire_literal(sql, is_host ? label + strlen(WM_HOST_LABEL) : label);
	wm_out_char(sql, ')');
}

static void write_label_tests(const wm_word_vec *labels, struct wm_out *sql)
{
	for (size_t i = 0; i < labels->count; i++) {
		if (wm_label_named(labels, labels->items[i]) != i)
			continue;
		wm_out_text(sql, " AND (0");
		for (size_t j = i; j < labels->count; j++)
			if (wm_label_named(labels, labels->items[j]) == i)
				write_label_test(labels->items[j], sql);
		wm_out_char(sql, ')');
	}
}

static void write_recordings(const struct wm_fleet_filter *filter, struct wm_out *sql)
{
	wm_out_printf(sql,
		      "FROM recordings WHERE day >= toDate(%" PRIu64 ") AND last_time >= %" PRIu64,
		      WM_MIN(filter->since / WM_DAY, WM_LAST_DAY), filter->since);
	if (filter->until)
		wm_out_printf(sql, " AND first_time < %" PRIu64, filter->until);
	write_label_tests(&filter->labels, sql);
	wm_out_text(sql, " GROUP BY run, id");
}

static void write_sample_tests(const struct wm_fleet_filter *filter, struct wm_out *sql)
{
	if (filter->since)
		wm_out_printf(sql, " AND time >= %" PRIu64, filter->since);
	if (filter->until)
		wm_out_printf(sql, " AND time < %" PRIu64, filter->until);
	if (!filter->span && !filter->slower_than)
		return;
	wm_out_text(sql, " AND arrayExists((n, d) -> ");
	if (filter->span) {
		wm_out_text(sql, "n = ");
		wm_wire_literal(sql, filter->span);
		wm_out_text(sql, " AND ");
	}
	wm_out_printf(sql, "d >= %" PRIu64 ", span_names, span_durations)",
		      filter->slower_than ? filter->slower_than + 1 : 0);
}

static int take_sources(struct wm_cursor *row, void *context)
{
	struct wm_merged_sources *sources = context;

	sources->recordings = wm_cursor_u64(row);
	sources->hosts = wm_cursor_u64(row);
	sources->samples = wm_cursor_u64(row);
	sources->lost = wm_cursor_u64(row);
	sources->first_time = wm_cursor_u64(row);
	sources->last_time = wm_cursor_u64(row);
	sources->first_day = wm_cursor_u16(row);
	sources->last_day = wm_cursor_u16(row);
	return 0;
}

static int find_sources(struct query *query, struct wm_error *err)
{
	struct wm_merged_sources *sources = &query->merged->sources;

	write_recordings(query->filter, &query->recordings);

	const char *recordings = wm_out_string(&query->recordings);
	int rc =
		query->recordings.error
			?: wm_server_select(
				   query->server, take_sources, sources, err,
				   "count(), uniqExact(h), sum(s), sum(l), min(f), max(t), min(a), "
				   "max(z) FROM (SELECT argMax(host, pushed) AS h, "
				   "argMax(samples, pushed) AS s, any(lost) AS l, min(first_time) "
				   "AS f, "
				   "max(last_time) AS t, min(day) AS a, max(day) AS z %s)",
				   recordings);

	if (rc == 0 && !sources->recordings)
		return wm_fail(err, ESRCH, "no recording has these labels and times");
	wm_out_printf(&query->days, "day >= toDate(%" PRIu64 ") AND day <= toDate(%" PRIu64 ")",
		      sources->first_day, sources->last_day);
	/* Of several pushes of one recording, the latest counts. */
	wm_out_printf(&query->pushes, "%s AND push GLOBAL IN (SELECT argMax(push, pushed) %s)",
		      wm_out_string(&query->days), recordings);
	return rc ?: query->days.error ?: query->pushes.error;
}

static int add_sum(struct wm_merged *merged, struct wm_merged_event_key key, uint64_t stack_id,
		   struct wm_merged_sum sum, double rough_period)
{
	struct wm_merged_event *event = wm_table_put(&merged->events, &key);
	const struct wm_merged_stack *stack = wm_table_put(&merged->stacks, &stack_id);

	if (!event || !stack)
		return -ENOMEM;
	wm_weight_add(&event->total, sum.weight);
	event->rough_period += rough_period;
	sum.event = wm_table_id(&merged->events, event);
	sum.stack = wm_table_id(&merged->stacks, stack);
	merged->samples += sum.weight.samples;
	return wm_vec_push(&merged->sums, sum) ? 0 : -ENOMEM;
}

static int take_sum(struct wm_cursor *row, void *context)
{
	struct wm_merged *merged = context;
	struct wm_merged_event_key event = { wm_wire_take_string(row, &merged->strings) };
	const char *kind = wm_wire_take_string(row, &merged->strings);

	event.user_only = wm_cursor_u8(row) != 0;

	struct wm_merged_sum sum = { wm_wire_take_string(row, &merged->strings) };
	uint64_t stack_id = wm_cursor_u64(row);

	sum.weight.samples = wm_cursor_u64(row);
	sum.weight.period = wm_cursor_u64(row);

	double rough_period = wm_wire_take_double(row);

	if (!event.name || !kind || !sum.comm)
		return -ENOMEM;
	if (!sum.weight.samples)
		wm_cursor_fail(row);
	event.kind = wm_fleet_kind_named(kind);
	if (event.kind != WM_KIND_UNKNOWN)
		return add_sum(merged, event, stack_id, sum, rough_period);
	merged->left_out += sum.weight.samples;
	return 0;
}

static int check_sums(const struct query *query, struct wm_error *err)
{
	const struct wm_merged *merged = query->merged;

	/* A large fleet gets there in a day of cycles. Some exports' numbers are signed. */
	wm_vec_each(event, &merged->events)
		if (event->rough_period >= (double)INT64_MAX)
			return wm_fail(err, EOVERFLOW,
				       "the sum of %s is too large for a profile; ask for less "
				       "time or fewer hosts",
				       event->key.name);
	if (merged->left_out && !merged->samples)
		return wm_fail(err, ENOTSUP,
			       "these samples are of kinds that need a newer waymark");
	if (merged->left_out)
		wm_warn(query->warnings, "left out %s samples of kinds that need a newer waymark",
			wm_count_text(merged->left_out).text);
	if (!merged->samples)
		return wm_fail(err, ESRCH, "recordings have these labels, but no samples %s",
			       query->filter->span || query->filter->slower_than
				       ? "in such spans"
				       : "at these times");
	return 0;
}

/* A server can lose rows that it has acknowledged: to a power cut, say, or with a disk. */
static int add_up(struct query *query, struct wm_error *err)
{
	WM_AUTO_OUT struct wm_out tests = WM_OUT_MEMORY;
	struct wm_merged *merged = query->merged;
	const char *pushes = wm_out_string(&query->pushes);

	write_sample_tests(query->filter, &tests);

	int rc = tests.error
			 ?: wm_server_select(
				    query->server, take_sum, merged, err,
				    "event, kind, user_only, comm, stack, count(), sum(period), "
				    "sum(toFloat64(period)) FROM samples WHERE %s%s "
				    "GROUP BY event, kind, user_only, comm, stack",
				    pushes, wm_out_string(&tests));
	uint64_t present = merged->samples + merged->left_out;

	if (rc == 0 && tests.size)
		rc = wm_server_select(query->server, wm_read_u64_row, &present, err,
				      "count() FROM samples WHERE %s", pushes);
	if (rc == 0 && present < merged->sources.samples)
		wm_warn(query->warnings,
			"the server lacks %s of these recordings' %s samples; push the files again",
			wm_count_text(merged->sources.samples - present).text,
			wm_count_text(merged->sources.samples).text);
	return rc ?: check_sums(query, err);
}

static int take_stack(struct wm_cursor *row, void *context)
{
	struct wm_merged *merged = context;
	uint64_t id = wm_cursor_u64(row);
	struct wm_merged_stack *stack = wm_table_put(&merged->stacks, &id);

	if (!stack)
		return -ENOMEM;
	stack->truncated = wm_cursor_u8(row);
	stack->frames = (struct wm_frame_range){ (uint32_t)merged->frame_list.count };
	for (uint64_t left = wm_cursor_varint(row); left > 0 && !row->overrun; left--) {
		id = wm_cursor_u64(row);

		const struct wm_merged_frame *frame = wm_table_put(&merged->frames, &id);

		if (!frame || merged->frame_list.count == WM_NONE ||
		    !wm_vec_push(&merged->frame_list, wm_table_id(&merged->frames, frame)))
			return -ENOMEM;
		stack->frames.count++;
	}
	return 0;
}

static int take_frame(struct wm_cursor *row, void *context)
{
	struct wm_merged *merged = context;
	uint64_t id = wm_cursor_u64(row);
	struct wm_merged_frame *frame = wm_table_put(&merged->frames, &id);

	if (!frame)
		return -ENOMEM;
	frame->in_kernel = wm_cursor_u8(row);
	frame->dso = wm_wire_take_string(row, &merged->strings);
	frame->functions = (struct wm_frame_range){ (uint32_t)merged->function_list.count };
	for (uint64_t left = wm_cursor_varint(row); left > 0 && !row->overrun; left--) {
		const char *function = wm_wire_take_string(row, &merged->strings);

		if (!function || merged->function_list.count == WM_NONE ||
		    !wm_vec_push(&merged->function_list, function))
			return -ENOMEM;
		frame->functions.count++;
	}
	return frame->dso ? 0 : -ENOMEM;
}

static int lower_first(const void *left, const void *right)
{
	return WM_COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

/* Sorted, each request's ids lie together in the table, so all of them read it only once. */
static int fetch(struct query *query, const char *columns_and_table, wm_u64_vec *ids,
		 wm_row_reader *take, struct wm_error *err)
{
	WM_AUTO_OUT struct wm_out list = WM_OUT_MEMORY;
	int rc = 0;

	wm_vec_sort(ids, lower_first);
	for (size_t first = 0; rc == 0 && first < ids->count; first += IDS_AT_ONCE) {
		list.size = 0;
		for (size_t i = first; i < WM_MIN(first + IDS_AT_ONCE, ids->count); i++)
			wm_out_printf(&list, "%s%" PRIu64, i > first ? "," : "", ids->items[i]);
		rc = list.error
			     ?: wm_server_select(query->server, take, query->merged, err,
						 "id, %s WHERE %s AND id IN (%s) LIMIT 1 BY id",
						 columns_and_table, wm_out_string(&query->days),
						 wm_out_string(&list));
	}
	return rc;
}

static int fetch_names(struct query *query, struct wm_error *err)
{
	const struct wm_merged *merged = query->merged;
	WM_AUTO_VEC wm_u64_vec ids = {};
	bool whole = true;

	wm_vec_each(stack, &merged->stacks)
		if (!wm_vec_push(&ids, stack->key))
			return -ENOMEM;

	int rc = fetch(query, "truncated, frames FROM stacks", &ids, take_stack, err);

	ids.count = 0;
	wm_vec_each(frame, &merged->frames)
		if (!wm_vec_push(&ids, frame->key))
			return -ENOMEM;
	if (rc == 0)
		rc = fetch(query, "in_kernel, dso, functions FROM frames", &ids, take_frame, err);
	wm_vec_each(stack, &merged->stacks)
		whole &= stack->frames.count > 0;
	wm_vec_each(frame, &merged->frames)
		whole &= frame->dso != NULL;
	if (rc == 0 && !whole)
		wm_warn(query->warnings,
			"the server lacks some stacks or frames; they are [unknown]");
	return rc;
}

/* The server counts rows, but time that was not sampled has no samples. */
static void discount_gaps(struct wm_merged *merged)
{
	wm_vec_each(sum, &merged->sums) {
		struct wm_frame_range frames = merged->stacks.items[sum->stack].frames;

		if (frames.count != 1 ||
		    !wm_unsampled_ip_named(
			    merged->frames.items[merged->frame_list.items[frames.first]].dso))
			continue;
		merged->samples -= sum->weight.samples;
		merged->events.items[sum->event].total.samples -= sum->weight.samples;
		sum->weight.samples = 0;
	}
}

int wm_fleet_query(struct wm_server *server, const struct wm_fleet_filter *filter,
		   struct wm_merged *merged, struct wm_warnings *warnings, struct wm_error *err)
{
	WM_CLEANUP(query_free)
	struct query query = { server,        filter,        merged,       warnings,
			       WM_OUT_MEMORY, WM_OUT_MEMORY, WM_OUT_MEMORY };
	int rc = wm_schema_check(server, err) ?: find_sources(&query, err);

	rc = rc ?: add_up(&query, err) ?: fetch_names(&query, err);
	if (rc == 0)
		discount_gaps(merged);
	return rc;
}

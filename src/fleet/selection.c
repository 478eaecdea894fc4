#include "fleet/selection.h"

#include <inttypes.h>

#include "fleet/labels.h"
#include "fleet/schema.h"
#include "fleet/wire.h"

/*
 * So many fit ClickHouse's default limit on a query's size, even when it is rewritten for shards.
 */
enum { IDS_AT_ONCE = 5000 };

void wm_selection_free(struct wm_selection *selection)
{
	wm_out_free(&selection->recordings);
	wm_out_free(&selection->days);
	wm_out_free(&selection->pushes);
}

void wm_selection_write_times(const struct wm_selection *selection, const char *column,
			      struct wm_out *sql)
{
	if (selection->filter->since)
		wm_out_printf(sql, " AND %s >= %" PRIu64, column, selection->filter->since);
	if (selection->filter->until)
		wm_out_printf(sql, " AND %s < %" PRIu64, column, selection->filter->until);
}

/*
 * A span is explained on the thread that ends it. So the first half's origins count only if it is
 * on that thread, and if the files do not overlap, as a flight recorder's may.
 */
void wm_selection_write_crossing(struct wm_selection *selection, struct wm_out *sql)
{
	static const char *const arrays[] = { "origins", "origin_times", "origin_counts" };

	wm_out_text(sql, "(SELECT span, began, toUInt64(ended - began) AS duration");
	for (size_t i = 0; i < WM_COUNT(arrays); i++)
		wm_out_printf(sql, ", arrayConcat(arrayFilter(x -> joins, a%zu), z%zu) AS %s", i, i,
			      arrays[i]);
	wm_out_text(
		sql,
		" FROM (SELECT span, maxIf(time, first) AS began, maxIf(time, NOT first) AS ended, "
		"maxIf(name, first) AS called, "
		"min(tid) = max(tid) AND maxIf(edge, first) <= minIf(edge, NOT first) AS joins");
	for (size_t i = 0; i < WM_COUNT(arrays); i++)
		wm_out_printf(sql,
			      ", argMaxIf(%s, edge, first) AS a%zu, argMinIf(%s, edge, NOT first) "
			      "AS z%zu",
			      arrays[i], i, arrays[i], i);
	wm_out_printf(sql,
		      " FROM half_spans WHERE %s GROUP BY span HAVING began > 0 AND ended >= began",
		      wm_out_string(&selection->pushes));
	if (selection->filter->span) {
		wm_out_text(sql, " AND called = ");
		wm_wire_literal(sql, selection->filter->span);
	}
	wm_out_text(sql, "))");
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

int wm_selection_find(struct wm_selection *selection, struct wm_error *err)
{
	struct wm_merged_sources *sources = &selection->merged->sources;

	write_recordings(selection->filter, &selection->recordings);

	const char *recordings = wm_out_string(&selection->recordings);
	int rc = selection->recordings.error ?: wm_schema_check(selection->server, err) ?: wm_server_select(
				   selection->server, take_sources, sources, err,
				   "count(), uniqExact(h), sum(s), sum(l), min(f), max(t), min(a), "
				   "max(z) FROM (SELECT argMax(host, pushed) AS h, "
				   "argMax(samples, pushed) AS s, any(lost) AS l, min(first_time) "
				   "AS f, "
				   "max(last_time) AS t, min(day) AS a, max(day) AS z %s)",
				   recordings);

	if (rc == 0 && !sources->recordings)
		return wm_fail(err, ESRCH, "no recording has these labels and times");
	wm_out_printf(&selection->days, "day >= toDate(%" PRIu64 ") AND day <= toDate(%" PRIu64 ")",
		      sources->first_day, sources->last_day);
	/* Of several pushes of one recording, the latest counts. */
	wm_out_printf(&selection->pushes, "%s AND push GLOBAL IN (SELECT argMax(push, pushed) %s)",
		      wm_out_string(&selection->days), recordings);
	return rc ?: selection->days.error ?: selection->pushes.error;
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
	frame->is_tail_call = wm_cursor_u8(row);
	return frame->dso ? 0 : -ENOMEM;
}

static int lower_first(const void *left, const void *right)
{
	return WM_COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

/* Sorted, each request's ids lie together in the table, so all of them read it only once. */
int wm_selection_fetch(struct wm_selection *selection, const char *columns_and_table,
		       wm_u64_vec *ids, wm_row_reader *take, void *context, struct wm_error *err)
{
	WM_AUTO_OUT struct wm_out list = WM_OUT_MEMORY;
	int rc = 0;

	wm_vec_sort(ids, lower_first);
	for (size_t first = 0; rc == 0 && first < ids->count; first += IDS_AT_ONCE) {
		list.size = 0;
		for (size_t i = first; i < WM_MIN(first + IDS_AT_ONCE, ids->count); i++)
			wm_out_printf(&list, "%s%" PRIu64, i > first ? "," : "", ids->items[i]);
		rc = list.error
			     ?: wm_server_select(selection->server, take, context, err,
						 "id, %s WHERE %s AND id IN (%s) LIMIT 1 BY id",
						 columns_and_table, wm_out_string(&selection->days),
						 wm_out_string(&list));
	}
	return rc;
}

int wm_selection_fetch_names(struct wm_selection *selection, struct wm_error *err)
{
	const struct wm_merged *merged = selection->merged;
	WM_AUTO_VEC wm_u64_vec ids = {};
	bool whole = true;

	wm_vec_each(stack, &merged->stacks)
		if (!wm_vec_push(&ids, stack->key))
			return -ENOMEM;

	int rc = wm_selection_fetch(selection, "truncated, frames FROM stacks", &ids, take_stack,
				    selection->merged, err);

	ids.count = 0;
	wm_vec_each(frame, &merged->frames)
		if (!wm_vec_push(&ids, frame->key))
			return -ENOMEM;
	if (rc == 0)
		rc = wm_selection_fetch(selection,
					"in_kernel, dso, functions, tail_call FROM frames", &ids,
					take_frame, selection->merged, err);
	wm_vec_each(stack, &merged->stacks)
		whole &= stack->frames.count > 0 || !stack->key;
	wm_vec_each(frame, &merged->frames)
		whole &= frame->dso != NULL;
	if (rc == 0 && !whole)
		wm_warn(selection->warnings,
			"the server lacks some stacks or frames; they are [unknown]");
	return rc;
}

#include "fleet/query.h"

#include <inttypes.h>

#include "base/text/units.h"
#include "fleet/wire.h"
#include "perfdata/payload/unsampled.h"

static void write_sample_tests(struct wm_selection *query, struct wm_out *sql)
{
	const struct wm_fleet_filter *filter = query->filter;
	uint64_t shortest = filter->slower_than ? filter->slower_than + 1 : 0;

	wm_selection_write_times(query, "time", sql);
	if (!filter->span && !filter->slower_than)
		return;
	wm_out_text(sql, " AND (arrayExists((n, d) -> ");
	if (filter->span) {
		wm_out_text(sql, "n = ");
		wm_wire_literal(sql, filter->span);
		wm_out_text(sql, " AND ");
	}
	wm_out_printf(
		sql,
		"d >= %" PRIu64
		", span_names, span_durations) OR arrayExists(h -> h GLOBAL IN (SELECT span FROM ",
		shortest);
	wm_selection_write_crossing(query, sql);
	wm_out_printf(sql, " WHERE duration >= %" PRIu64 "), half_spans))", shortest);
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

static int check_sums(const struct wm_selection *query, struct wm_error *err)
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
static int add_up(struct wm_selection *query, struct wm_error *err)
{
	WM_AUTO_OUT struct wm_out tests = WM_OUT_MEMORY;
	struct wm_merged *merged = query->merged;
	const char *pushes = wm_out_string(&query->pushes);

	write_sample_tests(query, &tests);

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
	WM_CLEANUP(wm_selection_free)
	struct wm_selection query = { server,        filter,        merged,       warnings,
				      WM_OUT_MEMORY, WM_OUT_MEMORY, WM_OUT_MEMORY };
	int rc = wm_selection_find(&query, err);

	rc = rc ?: add_up(&query, err) ?: wm_selection_fetch_names(&query, err);
	if (rc == 0)
		discount_gaps(merged);
	return rc;
}

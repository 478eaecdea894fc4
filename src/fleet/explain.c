#include "fleet/explain.h"

#include <inttypes.h>
#include <stdio.h>

#include "analysis/explain/choice.h"
#include "analysis/explain/origins.h"
#include "analysis/explain/paths.h"
#include "base/os/file.h"
#include "fleet/wire.h"

enum { WHOLE, CROSSING, SOURCES };

struct search {
	struct wm_selection selection;
	struct wm_explanation *explanation;
	struct wm_out sources[SOURCES]; /* SQL, from a table to the end of its WHERE */
	double durations[WM_SIDES];
	WM_TABLE(struct origin {
		uint64_t key;
		struct wm_origin_sum sum;
		const char *ended_by;
		uint32_t first_place; /* in merged's sums: its own, then those of its path */
		uint32_t places;
	}) origins;
	WM_VEC(struct place {
		uint32_t thread;
		uint32_t stack;
	}) places;
};

static void search_free(struct search *search)
{
	wm_selection_free(&search->selection);
	for (size_t source = 0; source < SOURCES; source++)
		wm_out_free(&search->sources[source]);
	wm_table_free(&search->origins);
	wm_vec_free(&search->places);
}

void wm_fleet_explanation_free(struct wm_fleet_explanation *result)
{
	wm_explanation_free(&result->explanation);
	wm_timeline_free(&result->timeline);
	wm_profile_close(wm_take(result->timeline.profile));
	wm_merged_free(&result->merged);
}

static int write_sources(struct search *search)
{
	struct wm_selection *selection = &search->selection;
	struct wm_out *whole = &search->sources[WHOLE], *crossing = &search->sources[CROSSING];

	wm_out_text(whole, " WHERE name = ");
	wm_wire_literal(whole, selection->filter->span);
	wm_out_printf(whole, " AND %s", wm_out_string(&selection->pushes));
	wm_selection_write_times(selection, "time", whole);
	wm_selection_write_crossing(selection, crossing);
	return whole->error ?: crossing->error;
}

/* What follows FROM. join comes between a table and its WHERE. */
static const char *from(struct search *search, size_t source, const char *join, struct wm_out *sql)
{
	sql->size = 0;
	if (source == WHOLE) {
		wm_out_printf(sql, "spans%s%s", join, wm_out_string(&search->sources[WHOLE]));
	} else {
		wm_out_printf(sql, "%s%s WHERE 1", wm_out_string(&search->sources[CROSSING]), join);
		wm_selection_write_times(&search->selection, "began", sql);
	}
	return wm_out_string(sql);
}

static int take_pool(struct wm_cursor *row, void *context)
{
	struct search *search = context;
	size_t side = wm_cursor_u8(row) ? WM_SLOW : WM_TYPICAL;

	search->explanation->pools[side].count += wm_cursor_u64(row);
	search->durations[side] += wm_wire_take_double(row);
	return 0;
}

static int take_sum(struct wm_cursor *row, void *context)
{
	struct search *search = context;
	size_t side = wm_cursor_u8(row) ? WM_SLOW : WM_TYPICAL;
	struct origin *origin = wm_table_put(&search->origins, &(uint64_t){ wm_cursor_u64(row) });

	if (!origin)
		return -ENOMEM;
	origin->sum.time[side] += wm_wire_take_double(row);
	origin->sum.count[side] += wm_cursor_u64(row);
	return 0;
}

static int add_up(struct search *search, struct wm_error *err)
{
	struct wm_server *server = search->selection.server;
	struct wm_explanation *explanation = search->explanation;
	uint64_t *limit = &explanation->question.slower_than;
	WM_AUTO_OUT struct wm_out sql = WM_OUT_MEMORY;
	int rc = *limit ? 0
			: wm_server_select(
				  server, wm_read_u64_row, limit, err,
				  "toUInt64(if(count() > 0, quantileDeterministic(0.99)(duration, "
				  "time), 0)) FROM %s",
				  from(search, WHOLE, "", &sql));

	for (size_t source = 0; rc == 0 && source < SOURCES; source++)
		rc = wm_server_select(
			     server, take_pool, search, err,
			     "duration > %" PRIu64
			     " AS slow, count(), sum(toFloat64(duration)) FROM %s GROUP BY slow",
			     *limit, from(search, source, "", &sql))
			     ?: wm_server_select(server, take_sum, search, err,
						 "duration > %" PRIu64
						 " AS slow, o, sum(toFloat64(t)), sum(n) FROM %s "
						 "GROUP BY slow, o",
						 *limit,
						 from(search, source,
						      " ARRAY JOIN origins AS o, origin_times AS "
						      "t, origin_counts AS n",
						      &sql));
	for (size_t side = 0; side < WM_SIDES; side++)
		explanation->pools[side].mean = wm_whole_ns(
			search->durations[side] / (double)(explanation->pools[side].count ?: 1));
	if (rc == 0 && !explanation->pools[WM_SLOW].count && !explanation->pools[WM_TYPICAL].count)
		return wm_fail(err, ESRCH,
			       "recordings have these labels and times, but no span '%s'",
			       explanation->question.span);
	return rc ?: sql.error;
}

/* Each becomes a sample of the made-up profile, which its period tells from the others. */
static bool add_place(struct wm_merged *merged, const char *comm, uint64_t stack_id)
{
	const struct wm_merged_stack *stack = wm_table_put(&merged->stacks, &stack_id);

	return comm && stack &&
	       wm_vec_push(&merged->sums,
			   (struct wm_merged_sum){ comm,
						   0,
						   wm_table_id(&merged->stacks, stack),
						   { 1, merged->sums.count + 1 } });
}

static uint8_t choose(const char *name, const char *(*name_of)(unsigned), unsigned count)
{
	while (name && --count && strcmp(name, name_of(count)) != 0)
		continue;
	return name ? (uint8_t)count : 0;
}

static int take_origin(struct wm_cursor *row, void *context)
{
	struct search *search = context;
	struct wm_merged *merged = search->selection.merged;
	struct origin *origin = wm_table_put(&search->origins, &(uint64_t){ wm_cursor_u64(row) });

	if (!origin)
		return -ENOMEM;
	origin->sum.kind = choose(wm_wire_take_string(row, &merged->strings), wm_origin_kind_name,
				  WM_ORIGIN_KINDS);
	origin->sum.basis =
		choose(wm_wire_take_string(row, &merged->strings), wm_basis_name, WM_BASES);
	origin->ended_by = wm_wire_take_string(row, &merged->strings);
	origin->first_place = (uint32_t)merged->sums.count;
	for (uint64_t left = wm_cursor_varint(row); left > 0 && !row->overrun; left--)
		if (!add_place(merged, wm_wire_take_string(row, &merged->strings), 0))
			return -ENOMEM;
	origin->places = (uint32_t)merged->sums.count - origin->first_place;
	if (wm_cursor_varint(row) != origin->places)
		wm_cursor_fail(row);
	for (uint32_t i = 0; i < origin->places; i++) {
		const struct wm_merged_stack *stack =
			wm_table_put(&merged->stacks, &(uint64_t){ wm_cursor_u64(row) });

		if (!stack)
			return -ENOMEM;
		merged->sums.items[origin->first_place + i].stack =
			wm_table_id(&merged->stacks, stack);
	}
	return origin->ended_by ? 0 : -ENOMEM;
}

static int fetch_origins(struct search *search, struct wm_error *err)
{
	struct wm_merged *merged = search->selection.merged;
	WM_AUTO_VEC wm_u64_vec ids = {};

	/* The first place is for time whose origin the server lacks. */
	if (!wm_table_put(&merged->events,
			  &(struct wm_merged_event_key){ "origins", WM_KIND_COUNT }) ||
	    !add_place(merged, WM_UNKNOWN_NAME, 0))
		return -ENOMEM;
	wm_vec_each(origin, &search->origins)
		if (!wm_vec_push(&ids, origin->key))
			return -ENOMEM;
	return wm_selection_fetch(&search->selection,
				  "kind, basis, ended_by, comms, stacks FROM origins", &ids,
				  take_origin, search, err)
		       ?: wm_selection_fetch_names(&search->selection, err);
}

/* Reading them as any recording gives the frames the names that reports do. */
static int read_places(struct search *search, struct wm_timeline *timeline, struct wm_error *err)
{
	const struct wm_merged *merged = search->selection.merged;
	WM_AUTO_CLOSE int draft = wm_open_temporary();
	int rc = draft < 0 ? draft : wm_merged_write(merged, draft);
	char path[32];

	if (rc < 0)
		return wm_error_prefix(err, rc, "cannot write a temporary file");
	snprintf(path, sizeof(path), "/proc/self/fd/%d", draft);
	if ((rc = wm_profile_open(path, &(struct wm_profile_options){ .names.inlines = true },
				  &timeline->profile, err)) < 0 ||
	    (rc = wm_timeline_read(timeline->profile, timeline, err)) < 0)
		return rc;
	if (!wm_vec_extend_to(&search->places, merged->sums.count))
		return -ENOMEM;
	wm_vec_each(track, &timeline->tracks)
		wm_vec_each(sample, &track->samples)
			search->places.items[sample->weight - 1] = (struct place){
				wm_table_id(&timeline->tracks, track),
				merged->stacks.items[merged->sums.items[sample->weight - 1].stack]
						.key
					? sample->stack
					: WM_EMPTY_STACK
			};
	return 0;
}

static bool place_origin(struct search *search, struct wm_timeline *timeline, struct origin *origin)
{
	const struct place *places = &search->places.items[origin->first_place];
	struct wm_origin_sum *sum = &origin->sum;

	sum->thread = places->thread;
	sum->stack = places->stack;
	sum->waker = WM_NO_WAKER;
	for (uint32_t i = 1; i < origin->places && sum->path != WM_NONE; i++)
		sum->path = wm_path_extend(&search->explanation->hops, timeline, sum->path,
					   places[i].thread, places[i].stack, false);
	return sum->path != WM_NONE &&
	       (!*origin->ended_by ||
		wm_timeline_foreign_waker(timeline, origin->ended_by, &sum->waker));
}

static int rank(struct search *search, struct wm_timeline *timeline)
{
	WM_AUTO_VEC wm_origin_sums sums = {};
	struct wm_origin_sum rest = { search->places.items[0].thread, .waker = WM_NO_WAKER,
				      .kind = WM_STATE_UNKNOWN };

	memcpy(rest.time, search->durations, sizeof(rest.time));
	wm_vec_each(origin, &search->origins) {
		if (!origin->places)
			continue;
		if (!place_origin(search, timeline, origin) || !wm_vec_push(&sums, origin->sum))
			return -ENOMEM;
		for (size_t side = 0; side < WM_SIDES; side++)
			if (origin->sum.basis == WM_MEASURED || origin->sum.basis == WM_LEFT_OUT)
				rest.time[side] -= origin->sum.time[side];
	}
	return wm_vec_push(&sums, rest) ? wm_rank_origin_sums(search->explanation, &sums) : -ENOMEM;
}

int wm_fleet_explain(struct wm_server *server, const struct wm_fleet_filter *filter,
		     struct wm_fleet_explanation *result, struct wm_warnings *warnings,
		     struct wm_error *err)
{
	WM_CLEANUP(search_free)
	struct search search = { { server, filter, &result->merged, warnings, WM_OUT_MEMORY,
				   WM_OUT_MEMORY, WM_OUT_MEMORY },
				 &result->explanation,
				 { WM_OUT_MEMORY, WM_OUT_MEMORY } };

	result->explanation = (struct wm_explanation){ &result->timeline,
						       { filter->span, filter->slower_than,
							 .subject = WM_OF_SUMS },
						       .tree.keys = WM_ORIGIN_KEYS };

	int rc = wm_selection_find(&search.selection, err) ?: write_sources(&search);

	rc = rc ?: add_up(&search, err) ?: fetch_origins(&search, err);
	rc = rc ?: read_places(&search, &result->timeline, err);
	return rc < 0 || !result->explanation.pools[WM_SLOW].count
		       ? rc
		       : rank(&search, &result->timeline);
}

#include "analysis/explain/activity.h"

#include <math.h>

#include "base/text/grid.h"
#include "base/text/units.h"

/* To be shown, a call adds this share of the difference, or an operation is this much more
 * frequent. */
#define LEAST_SHARE 0.02
#define LEAST_RATIO 1.5
#define LEAST_EXTRA_COUNT 0.5

enum { MOST_SHOWN = 8 };

static bool add_ops(struct wm_explanation *explanation, const struct wm_segment *segment)
{
	const struct wm_timeline *timeline = explanation->timeline;
	const struct wm_track *track = &timeline->tracks.items[segment->thread];

	for (size_t i = wm_vec_count_up_to(&track->ops, end, segment->begin); i < track->ops.count;
	     i++) {
		const struct wm_kept_op *op = &track->ops.items[i];
		bool ends_inside = op->end <= segment->end;

		if (!ends_inside && op->begin >= segment->end)
			break;

		struct wm_op_difference *difference = wm_table_put(
			&explanation->activity,
			&wm_profile_op_totals(timeline->profile)->rows.items[op->row].key.topic);
		uint64_t time = WM_MIN(op->end, segment->end) - WM_MAX(op->begin, segment->begin);

		if (!difference)
			return false;
		for (size_t side = 0; side < WM_SIDES; side++) {
			double weight =
				segment->open[side] / (double)(explanation->pools[side].count ?: 1);

			difference->count[side] += ends_inside ? weight : 0;
			difference->time[side] += (double)time * weight;
		}
	}
	return true;
}

static double extra(const double values[WM_SIDES])
{
	return values[WM_SLOW] - values[WM_TYPICAL];
}

static int most_extra_first(const void *left, const void *right)
{
	const struct wm_op_difference *a = left, *b = right;
	int by_time = WM_COMPARE(extra(b->time), extra(a->time));
	int by_name = strcmp(a->key.name, b->key.name) ?: strcmp(a->key.file, b->key.file);

	return by_time ?: WM_COMPARE(extra(b->count), extra(a->count)) ?: by_name;
}

int wm_compare_activity(struct wm_explanation *explanation, const wm_segment_vec *segments)
{
	wm_vec_each(segment, segments)
		if (!add_ops(explanation, segment))
			return -ENOMEM;
	wm_vec_sort(&explanation->activity, most_extra_first);
	return 0;
}

static bool stands_out(const struct wm_explanation *explanation,
		       const struct wm_op_difference *difference)
{
	if (difference->key.kind == WM_OP_CALL)
		return extra(difference->time) > 0 &&
		       extra(difference->time) >=
			       LEAST_SHARE * (double)wm_explanation_difference(explanation);
	return extra(difference->count) >= LEAST_EXTRA_COUNT &&
	       difference->count[WM_SLOW] >= LEAST_RATIO * difference->count[WM_TYPICAL];
}

static void add_row(struct wm_grid *grid, const struct wm_op_difference *difference)
{
	wm_grid_copy(
		grid,
		difference->key.kind == WM_OP_CALL
			? wm_duration_text((uint64_t)WM_MIN(extra(difference->time), 1e18)).text
			: "");
	for (size_t side = 0; side < WM_SIDES; side++)
		wm_grid_printf(grid, "%.*f", difference->count[side] < 100 ? 2 : 0,
			       difference->count[side]);
	wm_grid_text(grid, difference->key.name);
	wm_grid_text(grid, difference->key.file);
}

void wm_activity_differences_text(const struct wm_explanation *explanation, size_t width,
				  struct wm_out *out)
{
	WM_CLEANUP(wm_grid_free) struct wm_grid grid = {};
	size_t shown = 0;

	wm_grid_column(&grid, "Extra", WM_COLUMN_NUMBER);
	wm_grid_column(&grid, "In a slow span", WM_COLUMN_NUMBER);
	wm_grid_column(&grid, "In a typical one", WM_COLUMN_NUMBER);
	wm_grid_column(&grid, "Activity", WM_COLUMN_WORD);
	wm_grid_column(&grid, "File", WM_COLUMN_NAME);
	wm_vec_each(difference, &explanation->activity)
		if (stands_out(explanation, difference) && shown++ < MOST_SHOWN)
			add_row(&grid, difference);
	if (!shown)
		return;
	wm_out_text(out, "\nThe same time, by what was asked of the kernel and how often:\n");
	wm_grid_print(&grid, width, out);
}

void wm_activity_differences_json(const struct wm_explanation *explanation, struct wm_json *json)
{
	wm_json_begin_array(json, "activity");
	wm_vec_each(difference, &explanation->activity) {
		wm_json_begin_object(json, NULL);
		wm_json_string(json, "event", wm_op_kind_name(difference->key.kind));
		wm_json_string(json, "activity", difference->key.name);
		wm_json_string(json, "file", difference->key.file[0] ? difference->key.file : NULL);
		wm_json_double(json, "extra_ns",
			       difference->key.kind == WM_OP_CALL ? round(extra(difference->time))
								  : NAN);
		wm_json_double(json, "slow_count", difference->count[WM_SLOW]);
		wm_json_double(json, "typical_count", difference->count[WM_TYPICAL]);
		wm_json_end_object(json);
	}
	wm_json_end_array(json);
}

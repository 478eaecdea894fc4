#include "stat/results.h"

#include <math.h>

#include "stat/ratios.h"

/*
 * A task's event on one half of a hybrid CPU also stands still while the task is on the other. That
 * is no multiplexing: only the time that no half covers is made up for, and without the other
 * half there is no telling how much that is.
 */
static struct wm_count coverage_of_halves(const wm_counted_events *events,
					  const struct wm_count *counts, size_t index)
{
	struct wm_count sum = {};
	size_t halves = 0;

	for (size_t i = 0; i < events->count; i++) {
		if (events->items[i].spec.whole == events->items[index].spec.whole &&
		    !events->items[i].refusal) {
			wm_count_add_half(&sum, &counts[i]);
			halves++;
		}
	}
	sum.value = counts[index].value;
	if (halves < 2)
		sum.enabled_ns = sum.running_ns;
	return sum;
}

static struct wm_stat_value value_of(const wm_counted_events *events, const struct wm_count *counts,
				     size_t index, bool cpu_wide)
{
	const struct wm_counted_event *event = &events->items[index];
	struct wm_count count = wm_event_is_half(&event->spec) && !cpu_wide
					? coverage_of_halves(events, counts, index)
					: counts[index];
	/* A CPU's clock always runs, so there no time means that no chosen CPU has the event. */
	bool counted = !event->refusal && (count.enabled_ns || !cpu_wide || !event->spec.cpus[0]);

	return (struct wm_stat_value){
		count,
		counted ? wm_count_between(&(struct wm_count){}, &count) * (event->spec.scale ?: 1)
			: NAN,
		count.running_ns && count.running_ns < count.enabled_ns,
	};
}

int wm_stat_add_run(struct wm_stat_series *series, const wm_counted_events *events,
		    const struct wm_count *counts, bool cpu_wide, const double times[WM_STAT_TIMES])
{
	if (!wm_vec_reserve(&series->values, series->values.count + wm_stat_row_count(events)))
		return -ENOMEM;
	for (size_t i = 0; i < events->count; i++)
		series->values.items[series->values.count++] =
			value_of(events, counts, i, cpu_wide);
	for (size_t i = 0; i < WM_STAT_TIMES; i++)
		series->values.items[series->values.count++] =
			(struct wm_stat_value){ .value = times[i] };
	series->runs++;
	return 0;
}

static void describe(struct wm_stat_row *row, const wm_counted_events *events, size_t index)
{
	static const char *const times[WM_STAT_TIMES] = { "elapsed", "user", "system" };

	if (index >= events->count) {
		row->name = times[index - events->count];
		row->unit = "ns";
		row->shown = row->supported = row->moments.count;
		return;
	}

	const struct wm_counted_event *event = &events->items[index];

	row->name = event->spec.name;
	row->unit = wm_attr_is_clock(&event->spec.attr) ? "ns" : event->spec.unit;
	row->supported = !event->refusal;
	row->shown = row->supported || !event->optional;
}

struct wm_stat_row *wm_stat_summarise(const struct wm_stat_series *series,
				      const wm_counted_events *events)
{
	size_t count = wm_stat_row_count(events);
	struct wm_stat_row *rows = calloc(count, sizeof(*rows));

	if (!rows)
		return NULL;
	for (size_t i = 0; i < series->values.count; i++) {
		const struct wm_stat_value *value = &series->values.items[i];
		struct wm_stat_row *row = &rows[i % count];

		if (!isnan(value->value))
			wm_moments_add(&row->moments, value->value);
		wm_count_add(&row->total, &value->count);
		row->scaled |= value->scaled;
	}
	for (size_t i = 0; i < count; i++)
		describe(&rows[i], events, i);
	wm_stat_add_ratios(rows, events);
	return rows;
}

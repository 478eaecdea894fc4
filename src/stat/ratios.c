#include "stat/ratios.h"

#define MODES (WM_ATTR_EXCLUDE_USER | WM_ATTR_EXCLUDE_KERNEL)
#define CACHE_MISS WM_BIT(16)

static const struct rule {
	uint32_t event;
	uint32_t base;
	double factor;
	const char *unit;
} hardware_rules[] = {
	{ WM_HW_INSTRUCTIONS, WM_HW_CYCLES, 1, "per cycle" },
	{ WM_HW_BRANCH_MISSES, WM_HW_BRANCHES, 100, "% of branches" },
	{ WM_HW_CACHE_MISSES, WM_HW_CACHE_REFERENCES, 100, "% of references" },
	{ WM_HW_STALLED_FRONTEND, WM_HW_CYCLES, 100, "% of cycles" },
	{ WM_HW_STALLED_BACKEND, WM_HW_CYCLES, 100, "% of cycles" },
};

struct table {
	struct wm_stat_row *rows;
	const wm_counted_events *events;
};

/*
 * An event of the same PMU and modes; of several, the nearest, which is likely in the same group.
 */
static const struct wm_stat_row *find_base(struct table table, size_t index, uint32_t config)
{
	const struct wm_attr *own = &table.events->items[index].spec.attr;
	uint64_t wanted = (own->config & ~(uint64_t)UINT32_MAX) | config;
	const struct wm_stat_row *found = NULL;

	for (size_t i = 0; i < table.events->count && (i < index || !found); i++) {
		const struct wm_attr *attr = &table.events->items[i].spec.attr;

		if (attr->type == own->type && attr->config == wanted &&
		    !((attr->flags ^ own->flags) & MODES))
			found = &table.rows[i];
	}
	return found;
}

static const struct wm_stat_row *find_clock(struct table table)
{
	for (size_t i = 0; i < table.events->count; i++)
		if (wm_attr_is_clock(&table.events->items[i].spec.attr))
			return &table.rows[i];
	return NULL;
}

static bool relate(struct wm_stat_row *row, const struct wm_stat_row *base, double factor,
		   const char *unit)
{
	if (!base || !row->moments.count || !base->moments.count || base->moments.mean <= 0)
		return false;
	row->ratio = factor * row->moments.mean / base->moments.mean;
	row->ratio_unit = unit;
	return true;
}

static bool relate_hardware(struct table table, size_t index, const struct wm_stat_row *clock)
{
	const struct wm_event_spec *spec = &table.events->items[index].spec;
	struct wm_stat_row *row = &table.rows[index];
	uint32_t config = (uint32_t)spec->attr.config;

	if (spec->attr.type == WM_TYPE_HW_CACHE && config & CACHE_MISS)
		return relate(row, find_base(table, index, config & ~CACHE_MISS), 100,
			      "% of accesses");
	if (spec->attr.type != WM_TYPE_HARDWARE)
		return false;
	for (const struct rule *rule = hardware_rules;
	     rule < hardware_rules + WM_COUNT(hardware_rules); rule++)
		if (rule->event == config)
			return relate(row, find_base(table, index, rule->base), rule->factor,
				      rule->unit);
	/*
	 * The clock runs in both modes and on all cores, so part of the cycles gives no frequency.
	 */
	return config == WM_HW_CYCLES && !(spec->attr.flags & MODES) && !wm_event_is_half(spec) &&
	       relate(row, clock, 1, "GHz");
}

void wm_stat_add_ratios(struct wm_stat_row *rows, const wm_counted_events *events)
{
	struct table table = { rows, events };
	const struct wm_stat_row *clock = find_clock(table),
				 *elapsed = &rows[events->count + WM_STAT_ELAPSED];

	for (size_t i = 0; i < events->count; i++) {
		const struct wm_event_spec *spec = &events->items[i].spec;

		if (wm_attr_is_clock(&spec->attr))
			relate(&rows[i], elapsed, 1, "CPUs");
		else if (!relate_hardware(table, i, clock) &&
			 (spec->is_uncore || !relate(&rows[i], clock, WM_SECOND, "per CPU second")))
			relate(&rows[i], elapsed, WM_SECOND, "per second");
	}
}

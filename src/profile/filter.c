#include "profile/filter.h"

#include <stdio.h>

#include "base/strings.h"
#include "base/text/units.h"
#include "perfdata/payload/payload.h"

#define WHOLE_SHARE (100 * WM_SECOND)

enum { LONGEST_RANGE = 80 };

/* unit is what a bare number has; "" makes it a timestamp. */
static bool parse_bound(const char *number, const char *unit, struct wm_time_bound *bound)
{
	char text[2 * LONGEST_RANGE];
	char *percent;

	*bound = (struct wm_time_bound){};
	if (!number[strspn(number, " ")])
		return true;
	snprintf(text, sizeof(text), "%s%s", number, unit);
	if ((percent = strchr(text, '%')) && !percent[1 + strspn(percent + 1, " ")]) {
		*percent = '\0';
		bound->kind = WM_BOUND_SHARE;
		return wm_parse_seconds(text, &bound->value) && bound->value <= WHOLE_SHARE;
	}
	bound->kind =
		wm_parse_seconds(text, &bound->value) ? WM_BOUND_ABSOLUTE : WM_BOUND_FROM_START;
	return bound->kind == WM_BOUND_ABSOLUTE || wm_parse_duration(text, &bound->value);
}

static bool is_relative(struct wm_time_bound bound)
{
	return bound.kind == WM_BOUND_FROM_START || bound.kind == WM_BOUND_SHARE;
}

/* Reads a bare number in the first unit of the range's other end, as in "1-2s". */
static bool parse_in_unit_of(const char *number, const char *other, struct wm_time_bound *bound)
{
	char unit[LONGEST_RANGE];

	other += strspn(other, " .0123456789");
	snprintf(unit, sizeof(unit), "%.*s", (int)strcspn(other, " .0123456789"), other);
	return parse_bound(number, unit, bound);
}

bool wm_time_range_parse(const char *text, struct wm_time_range *range)
{
	char start[LONGEST_RANGE];
	char *end = wm_copy_text(start, sizeof(start), text) ? strpbrk(start, ",-") : NULL;

	*range = (struct wm_time_range){};
	if (!end)
		return false;
	*end++ = '\0';
	if (!parse_bound(start, "", &range->start) || !parse_bound(end, "", &range->end))
		return false;
	if (range->start.kind == WM_BOUND_ABSOLUTE && is_relative(range->end) &&
	    !parse_in_unit_of(start, end, &range->start))
		return false;
	if (is_relative(range->start) && range->end.kind == WM_BOUND_ABSOLUTE &&
	    !parse_in_unit_of(end, start, &range->end_if_early))
		range->end_if_early = range->end;
	return range->start.kind != range->end.kind || range->start.value <= range->end.value;
}

static uint64_t resolve(struct wm_time_bound bound, const struct wm_header *header, uint64_t first,
			uint64_t open)
{
	uint64_t length = header->end_time - header->start_time;

	switch (bound.kind) {
	case WM_BOUND_ABSOLUTE:
		return bound.value;
	case WM_BOUND_FROM_START:
		return first + WM_MIN(bound.value, UINT64_MAX - first);
	case WM_BOUND_SHARE:
		/* From 0% and up to 100% take in the records outside the samples, too. */
		if (bound.value == (open ? WHOLE_SHARE : 0))
			return open;
		return header->start_time +
		       (uint64_t)((unsigned __int128)length * bound.value / WHOLE_SHARE);
	default:
		return open;
	}
}

int wm_time_range_resolve(const struct wm_time_range *range, const struct wm_header *header,
			  uint64_t first, uint64_t *start, uint64_t *end, struct wm_error *err)
{
	bool by_share = range->start.kind == WM_BOUND_SHARE || range->end.kind == WM_BOUND_SHARE;

	if ((range->start.kind || range->end.kind) && header->events.count &&
	    !(header->events.items[0].attr.sample_type & WM_SAMPLE_TIME))
		return wm_fail(err, EINVAL, "it has no times for --time to choose among");
	if (by_share && !header->end_time)
		return wm_fail(
			err, EINVAL,
			"it does not say how long it is, so --time needs times, not percentages");
	*start = resolve(range->start, header, first, 0);
	*end = resolve(range->end, header, first, UINT64_MAX);
	if (range->end_if_early.kind && *end < *start)
		*end = resolve(range->end_if_early, header, first, UINT64_MAX);
	return 0;
}

static bool has_number(const wm_u64_vec *list, int32_t number)
{
	return !list->count || wm_vec_has(list, (uint64_t)number);
}

static bool has_word(const wm_word_vec *list, const char *word)
{
	wm_vec_each(item, list)
		if (strcmp(*item, word) == 0)
			return true;
	return !list->count;
}

bool wm_filter_takes_thread(const struct wm_filter *filter, int32_t pid, int32_t tid,
			    const char *comm)
{
	return has_number(&filter->pids, pid) && has_number(&filter->tids, tid) &&
	       has_word(&filter->comms, comm);
}

bool wm_filter_takes_trace(const struct wm_filter *filter, int32_t cpu, int32_t tid)
{
	return has_number(&filter->trace_cpus, cpu) && has_number(&filter->tids, tid);
}

bool wm_filter_takes_span(const struct wm_filter *filter, const char *name, uint64_t duration)
{
	return (!filter->span || strcmp(filter->span, name) == 0) &&
	       (!filter->slower_than || duration > filter->slower_than);
}

bool wm_filter_takes_dso(const struct wm_filter *filter, const char *name)
{
	return has_word(&filter->dsos, name) || has_word(&filter->dsos, wm_base_name(name));
}

static bool begins_with_word(const char *name, const char *word)
{
	return wm_starts_with(name, word) && strchr(":/,", name[strlen(word)]);
}

/* cpu_core/cycles/ goes by its PMU, and by its event. */
static bool names_event(const char *wanted, const char *name)
{
	const char *slash = strchr(name, '/');

	return begins_with_word(name, wanted) ||
	       (slash && slash != strrchr(name, '/') && begins_with_word(slash + 1, wanted));
}

bool wm_filter_takes_event(const struct wm_filter *filter, const char *name)
{
	wm_vec_each(wanted, &filter->events)
		if (names_event(*wanted, name))
			return true;
	return !filter->events.count;
}

static bool has_event(const struct wm_header *header, const char *wanted)
{
	wm_vec_each(event, &header->events)
		if (names_event(wanted, event->name))
			return true;
	return false;
}

int wm_filter_check_events(const struct wm_filter *filter, const struct wm_header *header,
			   struct wm_error *err)
{
	wm_vec_each(wanted, &filter->events) {
		WM_AUTO_OUT struct wm_out list = WM_OUT_MEMORY;

		if (has_event(header, *wanted))
			continue;
		wm_vec_each(event, &header->events)
			if (!wm_attr_is_payload_event(&event->attr))
				wm_out_printf(&list, "%s%s", list.size ? ", " : "", event->name);
		return wm_fail(err, ENOENT, "it has no event '%s', only %s", *wanted,
			       wm_out_string(&list));
	}
	return 0;
}

#include "cli/filter_checks.h"

#include "analysis/sums.h"
#include "base/text/units.h"
#include "profile/threads/follow.h"

int cli_check_filters(const struct wm_profile *profile, struct wm_error *err)
{
	const struct wm_filter *filter = &profile->options.filter;

	if ((filter->pids.count || filter->tids.count) && wm_holds_sums(profile))
		return wm_fail(err, EINVAL,
			       "%s: it has no ids for --pid or --tid to choose among; --comm "
			       "chooses threads by name",
			       wm_reader_name(profile->reader));
	return 0;
}

/* The usual slip is --time 1,2 for --time 1s,2s. */
static void warn_of_time(const struct wm_profile *profile)
{
	const struct wm_time_range *range = &profile->options.filter.time;
	struct wm_warnings *warnings = profile->options.reader.warnings;
	const char *name = wm_reader_name(profile->reader);
	uint64_t first = profile->start_time, last = profile->header->end_time;

	if (!first || (!range->start.kind && !range->end.kind))
		return;
	if (profile->window_start > profile->window_end)
		wm_warn(warnings, "%s: --time ends before it starts", name);
	else if (range->end.kind == WM_BOUND_ABSOLUTE && profile->window_end < first)
		wm_warn(warnings,
			"%s: --time ends before its start, at %.6f; to count from there, "
			"give units, as in 1s,2.5s",
			name, (double)first / WM_SECOND);
	else if (last >= first && profile->window_start > last)
		wm_warn(warnings, "%s: --time starts after its end; it is %s long", name,
			wm_duration_text(last - first).text);
}

void cli_warn_of_hidden_cpu_time(const struct wm_profile *profile)
{
	if (profile->options.filter.events.count && wm_profile_cpu_event(profile) == WM_NONE)
		wm_warn(profile->options.reader.warnings,
			"--event names no event that measures CPU time, so all running counts as "
			"not sampled");
}

static void warn_of_measure(const struct wm_profile *profile)
{
	const struct wm_filter *filter = &profile->options.filter;
	struct wm_warnings *warnings = profile->options.reader.warnings;
	enum wm_measure measure = profile->options.measure;

	if (measure == WM_MEASURE_WALL)
		cli_warn_of_hidden_cpu_time(profile);
	else if (filter->events.count)
		wm_warn(warnings, "--event chooses among samples, and leaves %s as they are",
			wm_measures_heap(measure) ? "allocations" : "waits");
	if (filter->dsos.count && !wm_measures_heap(measure))
		wm_warn(warnings, "--dso keeps a wait only if its stack ends in that file; most "
				  "end in the kernel, or have no stack");
}

void cli_warn_of_filters(const struct wm_profile *profile)
{
	warn_of_time(profile);
	if (profile->measured_event != WM_NONE)
		warn_of_measure(profile);
}

void cli_warn_if_empty(const struct wm_profile *profile)
{
	if (!profile->found_any)
		wm_warn(profile->options.reader.warnings, "%s: there %s%s",
			wm_reader_name(profile->reader),
			profile->measured_event == WM_NONE ? "are no samples"
							   : "is nothing to measure",
			profile->filtered ? " within the filters" : "");
}

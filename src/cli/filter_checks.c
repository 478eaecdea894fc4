#include "cli/filter_checks.h"

#include "analysis/sums.h"
#include "base/text/units.h"
#include "profile/threads/follow.h"

int cli_check_filters(const struct wm_profile *profile, struct wm_error *err)
{
	const struct wm_filter *filter = wm_profile_filter(profile);

	if ((filter->pids.count || filter->tids.count) && wm_holds_sums(profile))
		return wm_fail(err, EINVAL,
			       "%s: it has no ids for --pid or --tid to choose among; --comm "
			       "chooses threads by name",
			       wm_reader_name(wm_profile_reader(profile)));
	return 0;
}

/* The usual slip is --time 1,2 for --time 1s,2s. */
static void warn_of_time(const struct wm_profile *profile)
{
	const struct wm_time_range *range = &wm_profile_filter(profile)->time;
	struct wm_warnings *warnings = wm_profile_warnings(profile);
	const char *name = wm_reader_name(wm_profile_reader(profile));
	uint64_t first = wm_profile_start_time(profile),
		 last = wm_profile_header(profile)->end_time;

	if (!first || (!range->start.kind && !range->end.kind))
		return;
	if (wm_profile_window_start(profile) > wm_profile_window_end(profile))
		wm_warn(warnings, "%s: --time ends before it starts", name);
	else if (range->end.kind == WM_BOUND_ABSOLUTE && wm_profile_window_end(profile) < first)
		wm_warn(warnings,
			"%s: --time ends before its start, at %.6f; to count from there, "
			"give units, as in 1s,2.5s",
			name, (double)first / WM_SECOND);
	else if (last >= first && wm_profile_window_start(profile) > last)
		wm_warn(warnings, "%s: --time starts after its end; it is %s long", name,
			wm_duration_text(last - first).text);
}

void cli_warn_of_hidden_cpu_time(const struct wm_profile *profile)
{
	if (wm_profile_filter(profile)->events.count && wm_profile_cpu_event(profile) == WM_NONE)
		wm_warn(wm_profile_warnings(profile),
			"--event names no event that measures CPU time, so all running counts as "
			"not sampled");
}

static void warn_of_measure(const struct wm_profile *profile)
{
	const struct wm_filter *filter = wm_profile_filter(profile);
	struct wm_warnings *warnings = wm_profile_warnings(profile);
	enum wm_measure measure = wm_profile_measure(profile);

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
	if (wm_profile_measured_event(profile) != WM_NONE)
		warn_of_measure(profile);
}

void cli_warn_if_empty(const struct wm_profile *profile)
{
	if (!wm_profile_found_any(profile))
		wm_warn(wm_profile_warnings(profile), "%s: there %s%s",
			wm_reader_name(wm_profile_reader(profile)),
			wm_profile_measured_event(profile) == WM_NONE ? "are no samples"
								      : "is nothing to measure",
			wm_profile_is_filtered(profile) ? " within the filters" : "");
}

#include "formats/export.h"

#include <fnmatch.h>

#include "perfdata/payload/activity.h"

const struct wm_export_format wm_export_formats[] = {
	{ "folded",
	  { "*.folded", "*.collapsed" },
	  "a line for each stack, with its weight",
	  .write = wm_export_folded },
	{ "svg", { "*.svg" }, "a flame graph for a browser", .write = wm_export_svg },
	{ "pprof",
	  { "*.pprof", "*.pb.gz" },
	  "for pprof, with spans as labels",
	  .binary = true,
	  .lines = true,
	  .write = wm_export_pprof },
	{ "firefox",
	  { "*.firefox.json" },
	  "for the Firefox Profiler, with markers",
	  .lines = true,
	  .write = wm_export_firefox },
	{ "chrome", { "*.trace.json" }, "trace events, for Perfetto", .write = wm_export_chrome },
	{ "speedscope", { "*.speedscope.json" }, "for speedscope", .write = wm_export_speedscope },
	{ "callgrind",
	  { "*.callgrind", "callgrind.out*" },
	  "for KCachegrind",
	  .lines = true,
	  .write = wm_export_callgrind },
	{ "perfcore",
	  { "*.perfcore", "perfcore" },
	  "for SerenityOS's Profiler",
	  .all_records = true,
	  .prepare = wm_export_perfcore_prepare,
	  .write = wm_export_perfcore },
	{ "perf",
	  { "*.data" },
	  "perf.data with call chains and names",
	  .binary = true,
	  .private = true,
	  .prepare = wm_export_perf_prepare,
	  .write = wm_export_perf },
	{ "aux",
	  {},
	  "one hardware trace's bytes, for a decoder",
	  .binary = true,
	  .private = true,
	  .write = wm_export_aux },
	{},
};

const struct wm_export_format *wm_export_format_of(const char *path)
{
	for (const struct wm_export_format *format = wm_export_formats; format->name; format++)
		for (size_t j = 0; j < WM_COUNT(format->patterns) && format->patterns[j]; j++)
			if (fnmatch(format->patterns[j], wm_base_name(path), 0) == 0)
				return format;
	return NULL;
}

bool wm_export_has_times(const struct wm_profile *profile)
{
	wm_vec_each(event, &wm_profile_header(profile)->events)
		if (!(event->attr.sample_type & WM_SAMPLE_TIME) || wm_attr_holds_sums(&event->attr))
			return false;
	return true;
}

int wm_export_need_times(const struct wm_profile *profile, struct wm_error *err)
{
	if (wm_export_has_times(profile))
		return 0;
	return wm_fail(err, ENODATA,
		       "%s: it has no times, which this format needs; speedscope and pprof do not",
		       wm_reader_name(wm_profile_reader(profile)));
}

const char *wm_export_unit(const struct wm_event *event, const char *nanoseconds, const char *bytes,
			   const char *other)
{
	if (wm_attr_weighs_time(&event->attr))
		return nanoseconds;
	return wm_attr_counts_bytes(&event->attr) ? bytes : other;
}

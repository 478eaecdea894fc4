#include "cli/perf/diff.h"

#include "analysis/report/report.h"
#include "cli/args/values.h"
#include "cli/reading.h"

static CLI_PARSER(parse_computation)
{
	if (strcmp(text, "delta") == 0 || strcmp(text, "delta-abs") == 0)
		return 0;
	return wm_fail(err, EINVAL,
		       "changes are differences; --format csv has both sides' figures");
}

static CLI_PARSER(parse_diff_sort)
{
	struct wm_sort sort;
	int rc = wm_sort_parse(text, &sort, err);

	if (rc == 0 && (wm_sort_keys(&sort) | WM_BY(DSO)) != (WM_BY(DSO) | WM_BY(SYMBOL)))
		return wm_fail(err, EINVAL,
			       "diff compares functions; --comm and --dso choose some");
	return rc;
}

const struct cli_option cli_perf_diff_options[] = {
	{ 'C', "", "NAME,...", NULL, cli_names,
	  offsetof(struct cli_reading, options.filter.comms) },
	{ 'c', "compute", "HOW", NULL, parse_computation },
	{ 's', "sort", "KEY,...", NULL, parse_diff_sort },
	CLI_IGNORED('f', "force"),
	CLI_IGNORED('p', "period"),
	{},
};

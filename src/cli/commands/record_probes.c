#include "cli/commands/record_probes.h"

#include "cli/args/values.h"
#include "record/options.h"

static int parse_probe(const char *text, void *field, struct wm_error *err)
{
	return wm_probe_parse(text, field, err);
}

static int parse_budget(const char *text, void *field, struct wm_error *err)
{
	int rc = cli_percent(text, field, err);

	return rc < 0 || *(double *)field > 0
		       ? rc
		       : wm_fail(err, EINVAL, "it must be above 0; 100 is no limit");
}

const struct cli_option cli_probe_options[] = {
	{ 0, "probe", "SPEC",
	  "a span for each call of [NAME=][FILE:]FUNCTION, or between two points, as in "
	  "'query=usdt:db:start..usdt:db:done,label=str(arg1),id=arg2'; `waymark probes` lists "
	  "them; may be repeated",
	  parse_probe, offsetof(struct wm_record_options, probes) },
	{ 0, "probe-budget", "PERCENT",
	  "how much of a CPU each probe may cost before it skips calls (default 10); 100 for no "
	  "limit",
	  parse_budget, offsetof(struct wm_record_options, probe_budget) },
	{},
};

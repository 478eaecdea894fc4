#include "analysis/maps/maps.h"

#include <stdio.h>

#include "analysis/sums.h"
#include "cli/args/values.h"
#include "cli/reading.h"

#define FIELD(name) offsetof(struct settings, name)

enum { DEFAULT_PAGES = 20 };

struct settings {
	struct cli_reading reading;
	struct wm_filter mapped;
	bool shared;
	uint64_t limit;
	enum wm_table_format format;
};

static int parse_moment(const char *text, void *field, struct wm_error *err)
{
	char range[128];

	snprintf(range, sizeof(range), "%s,%s", text, text);
	if (wm_time_range_parse(text, field) || wm_time_range_parse(range, field))
		return 0;
	return wm_fail(err, EINVAL, "'%s' is not a moment or a range, such as 2s, 50%% or 1s,2.5s",
		       text);
}

static const struct cli_option options[] = {
	{ 0, "shared", NULL, "the files, and pages of them, that several processes use", cli_switch,
	  FIELD(shared) },
	{ 0, "limit", "PAGES",
	  "with --shared, list at most this many pages as text; 0 for all (default 20)", cli_count,
	  FIELD(limit) },
	CLI_FORMAT_OPTION(struct settings, format),
	/* These take the place of the filters of the same names. */
	{ 0, "time", "TIME", NULL, parse_moment, FIELD(reading.options.filter.time) },
	{ 0, "dso", "NAME,...", NULL, cli_names, FIELD(mapped.dsos) },
	{ 0, "dsos", "NAME,...", NULL, cli_names, FIELD(mapped.dsos) },
	{},
};

static int write_maps(struct settings *settings, struct wm_out *out, struct wm_error *err)
{
	WM_CLEANUP(wm_maps_free) struct wm_maps maps = {};
	int rc = wm_maps_read(settings->reading.profile, &settings->mapped, &maps, err);

	if (rc == 0 && settings->shared)
		rc = wm_maps_find_shared(&maps);
	cli_progress_clear(&settings->reading.progress);
	if (rc < 0)
		return rc;
	if (settings->format == WM_FORMAT_JSON)
		(settings->shared ? wm_shared_write_json : wm_maps_write_json)(&maps, out);
	else if (settings->format == WM_FORMAT_CSV)
		(settings->shared ? wm_shared_write_csv : wm_maps_write_csv)(&maps, out);
	else if (settings->shared)
		wm_shared_write_text(&maps, cli_screen().columns, settings->limit, out);
	else
		wm_maps_write_text(&maps, cli_screen().columns, out);
	return 0;
}

static int run(const struct cli_command *command, char **argv)
{
	struct settings settings = { .limit = DEFAULT_PAGES };
	const struct wm_filter *filter = &settings.reading.options.filter;
	WM_AUTO_OUT struct wm_out out = WM_OUT_FD(STDOUT_FILENO);
	struct wm_error err = {};

	cli_reading_prepare(&settings.reading, command, cli_parse(command, argv, &settings));
	if (!settings.shared && (filter->events.count || wm_filter_has_spans(filter)))
		cli_say("--event, --span and --slower-than choose the samples for --shared, and "
			"leave mappings as they are");
	settings.reading.options.as_recorded = settings.reading.options.all_records = true;
	settings.reading.options.unfiltered_records = true;

	int rc = cli_reading_open(&settings.reading, &err);

	if (rc == 0 && wm_holds_sums(settings.reading.profile))
		rc = wm_fail(&err, ENODATA, "%s: it has only sums by stack, and no mappings",
			     wm_reader_name(wm_profile_reader(settings.reading.profile)));
	if (rc == 0)
		rc = write_maps(&settings, &out, &err);
	wm_vec_free(&settings.mapped.dsos);
	return cli_reading_finish(&settings.reading, &out, rc, &err);
}

const struct cli_command cli_maps_command = {
	.name = "maps",
	.summary = "show what processes mapped, and what they share",
	.operands = "[FILE]",
	.description =
		"Show each process's mappings as they were when it exited, or at the end of "
		"--time, "
		"which here may be a single moment. --dso chooses among the mapped files. Mappings "
		"of data, and the pages that were touched, need `waymark record -d`.",
	.examples = "waymark maps --comm server\n"
		    "waymark maps --time 2.5s --pid 4242\n"
		    "waymark record -d -e page-faults -c 1 -- ./server && waymark maps --shared",
	.groups = { { "Options", options }, CLI_READING_GROUPS(struct settings) },
	.run = run,
};

#include "cli/file_facts.h"

#include "analysis/info/info.h"
#include "cli/args/values.h"

#define FACT(name) offsetof(struct cli_file_facts, name)

const struct cli_option cli_file_fact_options[] = {
	{ 0, "header", NULL, NULL, cli_switch, FACT(header) },
	{ 0, "header-only", NULL, NULL, cli_switch, FACT(header_only) },
	{ 0, "stats", NULL, NULL, cli_switch, FACT(stats) },
	{ 'D', "dump-raw-trace", NULL, NULL, cli_switch, FACT(dump) },
	CLI_IGNORED('I', "show-info"),
	{},
};

/* A pipe's header comes in records, all before the first sample. */
static int write_header(struct wm_reader *reader, struct wm_out *out, struct wm_error *err)
{
	struct wm_entry entry;
	int rc;

	while ((rc = wm_reader_next(reader, &entry, err)) > 0 &&
	       entry.record.header.type != WM_RECORD_SAMPLE)
		;
	if (rc >= 0)
		wm_info_write_comments(wm_reader_header(reader), out);
	return WM_MIN(rc, 0);
}

static int write_info(struct cli_reading *reading, struct wm_reader *reader,
		      enum wm_table_format format, struct wm_out *out, struct wm_error *err)
{
	WM_CLEANUP(wm_info_free) struct wm_info info;
	int rc = wm_info_gather(reader, &info, err);

	cli_progress_clear(&reading->progress);
	if (rc < 0)
		return rc;
	if (format == WM_FORMAT_TEXT)
		wm_info_write_text(&info, out);
	else
		wm_info_write_data(&info, format, out);
	return 0;
}

int cli_show_file_facts(struct cli_reading *reading, struct cli_file_facts facts,
			enum wm_table_format format)
{
	WM_AUTO_OUT struct wm_out out = WM_OUT_FD(STDOUT_FILENO);
	struct wm_reader *reader = NULL;
	struct wm_error err = {};

	reading->options.reader.file_order = true;
	if (facts.dump)
		cli_reading_streams_output(reading);

	int rc = wm_reader_open(reading->path, &reading->options.reader, &reader, &err);

	if (rc == 0 && facts.dump)
		rc = wm_info_dump(reader, &out, &err);
	else if (rc == 0 && facts.header_only && format == WM_FORMAT_TEXT)
		rc = write_header(reader, &out, &err);
	else if (rc == 0)
		rc = write_info(reading, reader, format, &out, &err);
	wm_reader_close(reader);
	return cli_reading_finish(reading, &out, rc, &err);
}

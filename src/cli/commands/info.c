#include "analysis/info/info.h"
#include "cli/args/values.h"
#include "cli/reading.h"

struct settings {
	struct cli_reading reading;
	enum wm_table_format format;
	bool dump;
};

static const struct cli_option options[] = {
	{ 'D', "dump-raw-trace", NULL,
	  "each record as it is stored: time, offset, size, fields, bytes", cli_switch,
	  offsetof(struct settings, dump) },
	CLI_FORMAT_OPTION(struct settings, format),
	{},
};

static int write_info(struct settings *settings, struct wm_reader *reader, struct wm_out *out,
		      struct wm_error *err)
{
	WM_CLEANUP(wm_info_free) struct wm_info info;
	int rc = wm_info_gather(reader, &info, err);

	cli_progress_clear(&settings->reading.progress);
	if (rc < 0)
		return rc;
	if (settings->format == WM_FORMAT_TEXT)
		wm_info_write_text(&info, out);
	else
		wm_info_write_data(&info, settings->format, out);
	return 0;
}

static int run(const struct cli_command *command, char **argv)
{
	WM_AUTO_OUT struct wm_out out = WM_OUT_FD(STDOUT_FILENO);
	struct settings settings = {};
	struct wm_reader *reader = NULL;
	struct wm_error err = {};

	cli_reading_prepare(&settings.reading, command, cli_parse(command, argv, &settings));
	settings.reading.options.reader.file_order = true;
	if (settings.dump && settings.format != WM_FORMAT_TEXT)
		cli_usage_error(command, "a dump is always text");
	if (settings.dump)
		cli_reading_streams_output(&settings.reading);

	int rc = wm_reader_open(settings.reading.path, &settings.reading.options.reader, &reader,
				&err);

	if (rc == 0)
		rc = settings.dump ? wm_info_dump(reader, &out, &err)
				   : write_info(&settings, reader, &out, &err);
	wm_reader_close(reader);
	return cli_reading_finish(&settings.reading, &out, rc, &err);
}

const struct cli_command cli_info_command = {
	.name = "info",
	.summary = "show what a recording holds",
	.operands = "[FILE]",
	.description = "Show what a recording holds: the machine and command behind it, its "
		       "events, how many records of each type, and whether it is whole.",
	.examples = "waymark info\n"
		    "waymark info --format json old.data\n"
		    "waymark info -D | less",
	.groups = { { "Options", options }, CLI_INPUT_GROUP(struct settings) },
	.run = run,
};

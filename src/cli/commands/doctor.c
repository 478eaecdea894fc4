#include <signal.h>

#include "base/text/escape.h"
#include "base/text/grid.h"
#include "base/text/json.h"
#include "cli/args/values.h"
#include "cli/commands/doctor_events.h"
#include "cli/terminal/terminal.h"
#include "doctor/checkup.h"

struct settings {
	enum wm_table_format format;
	bool events;
};

static const struct cli_option options[] = {
	{ 0, "events", NULL,
	  "list the events that -e takes here: all, those of a kind, or those with PATTERN in "
	  "their name",
	  cli_switch, offsetof(struct settings, events) },
	CLI_FORMAT_OPTION(struct settings, format),
	{},
};

static const char *const verdicts[] = {
	[WM_VERDICT_OK] = "ok",
	[WM_VERDICT_LIMITED] = "limited",
	[WM_VERDICT_MISSING] = "missing",
};

/* Not a grid, which would shorten commands that are there to be copied. */
static void write_text(const struct wm_checkup *checkup, struct wm_out *out)
{
	wm_vec_each(finding, &checkup->findings) {
		wm_out_printf(out, "%-9s%-17s", verdicts[finding->verdict], finding->name);
		wm_out_plain(out, finding->detail);
		if (finding->remedy)
			wm_out_printf(out, "\n%9s-> %s", "", finding->remedy);
		wm_out_char(out, '\n');
	}
	wm_out_text(out, checkup->can_record ? "\nReady: waymark record -- COMMAND\n"
					     : "\nThis user cannot record here yet.\n");
}

static void write_json(const struct wm_checkup *checkup, struct wm_out *out)
{
	struct wm_json json = { out };

	wm_json_begin_object(&json, NULL);
	wm_json_bool(&json, "can_record", checkup->can_record);
	wm_json_begin_array(&json, "checks");
	wm_vec_each(finding, &checkup->findings) {
		wm_json_begin_object(&json, NULL);
		wm_json_string(&json, "name", finding->name);
		wm_json_string(&json, "status", verdicts[finding->verdict]);
		wm_json_string(&json, "detail", finding->detail);
		wm_json_string(&json, "remedy", finding->remedy);
		wm_json_end_object(&json);
	}
	wm_json_end_array(&json);
	wm_json_end_object(&json);
}

static void write_csv(const struct wm_checkup *checkup, struct wm_out *out)
{
	wm_out_text(out, "name,status,detail,remedy\n");
	wm_vec_each(finding, &checkup->findings) {
		wm_out_printf(out, "%s,%s,", finding->name, verdicts[finding->verdict]);
		wm_out_csv(out, finding->detail);
		wm_out_char(out, ',');
		wm_out_csv(out, finding->remedy ? finding->remedy : "");
		wm_out_char(out, '\n');
	}
}

static int run(const struct cli_command *command, char **argv)
{
	WM_CLEANUP(wm_checkup_free) struct wm_checkup checkup = {};
	WM_AUTO_OUT struct wm_out out = WM_OUT_FD(STDOUT_FILENO);
	struct settings settings = {};
	struct wm_error err = {};
	char **operands = cli_parse(command, argv, &settings);

	if (settings.events && operands[0] && operands[1])
		cli_usage_error(command, "--events takes one pattern; put wildcards in quotes");
	if (settings.events)
		return cli_list_events(operands[0] ?: "", settings.format);
	if (operands[0])
		cli_usage_error(command, "doctor takes no operand such as '%s'", operands[0]);
	/* The checks wait for a child. */
	signal(SIGCHLD, SIG_DFL);

	int rc = wm_checkup_run(&checkup, &err);

	if (rc < 0)
		return cli_fail(&err, rc);
	if (settings.format == WM_FORMAT_TEXT)
		write_text(&checkup, &out);
	else if (settings.format == WM_FORMAT_JSON)
		write_json(&checkup, &out);
	else
		write_csv(&checkup, &out);

	int status = cli_finish_output(&out, NULL);

	return checkup.can_record ? status : CLI_FAILED;
}

const struct cli_command cli_doctor_command = {
	.name = "doctor",
	.summary = "find out what can be recorded here, and how to get the rest",
	.operands = "[--events [PATTERN]]",
	.description =
		"Try what this user can record on this machine, and say how to get what is "
		"missing. It samples only itself, and changes no setting. The exit status is "
		"1 if nothing can be recorded.",
	.examples = "waymark doctor\n"
		    "sudo waymark doctor   # what root would get\n"
		    "waymark doctor --events sched:\n"
		    "waymark doctor --format json",
	.groups = { { "Options", options } },
	.run = run,
};

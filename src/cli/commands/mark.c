#include <waymark/signpost.h>

#include "cli/commands.h"
#include "cli/terminal/terminal.h"

static int run(const struct cli_command *command, char **argv)
{
	WM_AUTO_OUT struct wm_out text = WM_OUT_MEMORY;
	char **words = cli_parse(command, argv, &(char){ 0 });

	if (!words[0])
		cli_usage_error(command, "say what to mark, as in: waymark mark 'tests begin'");
	for (char **word = words; *word; word++)
		wm_out_printf(&text, "%s%s", word == words ? "" : " ", *word);
	wm_mark(wm_out_string(&text), 0, 0);
	return text.error ? cli_fail(&(struct wm_error){}, text.error) : CLI_DONE;
}

const struct cli_command cli_mark_command = {
	.name = "mark",
	.summary = "put a mark in the recording of this script",
	.operands = "TEXT...",
	.description =
		"Put a mark named TEXT on the timeline of the recording that this command runs "
		"under. Outside a recording it does nothing.",
	.examples = "waymark record -- sh -c 'make; waymark mark built; make check'",
	.runs_command = true,
	.run = run,
};

#include <limits.h>
#include <stdio.h>

#include "cli/destination.h"
#include "cli/manual/manual.h"
#include "cli/terminal/terminal.h"

/* Saves text under a name, empties it, and exits on failure. */
static void save(const char *directory, const char *name, struct wm_out *text)
{
	WM_CLEANUP(cli_destination_free) struct cli_destination file;
	struct wm_error err = {};
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/%s", directory, name);

	int rc = cli_destination_open(&file, path, CLI_NO_SOURCES, &err);

	if (rc == 0) {
		wm_out_text(&file.out, wm_out_string(text));
		rc = text->error ?: cli_destination_commit(&file, &err);
	}
	if (rc < 0)
		exit(cli_fail(&err, rc));
	text->size = 0;
}

int main(int argc, char **argv)
{
	WM_AUTO_OUT struct wm_out text = WM_OUT_MEMORY;

	if (argc != 2) {
		cli_say("usage: %s DIRECTORY", argv[0]);
		return CLI_USAGE;
	}
	for (const struct cli_command *const *command = cli_commands; *command; command++) {
		char name[NAME_MAX];

		snprintf(name, sizeof(name), "waymark-%s.1", (*command)->name);
		manual_write_page(*command, &text);
		save(argv[1], name, &text);
	}
	manual_write_bash(&text);
	save(argv[1], "waymark.bash", &text);
	manual_write_zsh(&text);
	save(argv[1], "waymark.zsh", &text);
	/* Last, since the build takes it as the sign that all are there. */
	manual_write_overview(&text);
	save(argv[1], "waymark.1", &text);
	return CLI_DONE;
}

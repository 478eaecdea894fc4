#include "base/text/suggest.h"
#include "cli/commands.h"
#include "cli/perf/elsewhere.h"
#include "cli/terminal/terminal.h"

static void write_overview(struct wm_out *out)
{
	wm_out_printf(out, "Usage: waymark COMMAND [OPTIONS]\n\n%s\n", cli_overview.description);
	cli_write_examples(&cli_overview, out);
	wm_out_text(out, "\nCommands:\n");
	for (const struct cli_command *const *command = cli_commands; *command; command++)
		wm_out_printf(out, "  %-10s%s\n", (*command)->name, (*command)->summary);
	wm_out_text(out, "\n'waymark COMMAND --help' gives its options and examples.\n");
}

static const struct cli_command *find_command(const char *name)
{
	struct wm_suggestion suggestion = { .typed = name + strspn(name, "-") };

	for (const struct cli_command *const *command = cli_commands; *command; command++) {
		if (strcmp((*command)->name, name) == 0)
			return *command;
		wm_suggest(&suggestion, (*command)->name);
	}
	if (cli_instead_of_command(name))
		cli_usage_error(NULL, "'%s' is perf's: %s", name, cli_instead_of_command(name));
	wm_suggest(&suggestion, "help");
	wm_suggest(&suggestion, "version");
	if (suggestion.best)
		cli_usage_error(NULL, "unknown command '%s'; did you mean '%s'?", name,
				suggestion.best);
	cli_usage_error(NULL, "unknown command '%s'", name);
}

static bool means(const char *word, const char *name, const char *short_form)
{
	return strcmp(word + (strncmp(word, "--", 2) == 0 ? 2 : 0), name) == 0 ||
	       strcmp(word, short_form) == 0;
}

int main(int argc, char **argv)
{
	/* perf's, and of no effect: there is no pager. */
	if (argc > 1 && strcmp(argv[1], "--no-pager") == 0) {
		argv[1] = argv[0];
		argv++;
		argc--;
	}

	WM_AUTO_OUT struct wm_out out = WM_OUT_FD(argc < 2 ? STDERR_FILENO : STDOUT_FILENO);

	if (argc < 2) {
		write_overview(&out);
		wm_out_flush(&out);
		return CLI_USAGE;
	}
	if (means(argv[1], "version", "-V") || strcmp(argv[1], "-v") == 0) {
		wm_out_text(&out, "waymark " WM_VERSION "\n");
	} else if (!means(argv[1], "help", "-h")) {
		const struct cli_command *command = find_command(argv[1]);

		return command->run(command, argv);
	} else if (argc > 2) {
		cli_write_help(find_command(argv[2]), &out);
	} else {
		write_overview(&out);
	}
	return cli_finish_output(&out, NULL);
}

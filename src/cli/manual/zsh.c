#include "cli/manual/manual.h"

/* Text inside single quotes, in a specification for _arguments or _describe. */
static void write_quoted(struct wm_out *out, const char *text)
{
	for (; *text; text++) {
		if (strchr("[]:\\", *text))
			wm_out_char(out, '\\');
		if (*text == '\'')
			wm_out_text(out, "'\\''");
		else
			wm_out_char(out, (char)(*text == '\n' ? ' ' : *text));
	}
}

static void write_value(const struct cli_option *option, struct wm_out *out)
{
	static const char *const actions[] = {
		[MANUAL_TEXT] = " ",    [MANUAL_FILE] = "_files", [MANUAL_DIRECTORY] = "_files -/",
		[MANUAL_PID] = "_pids", [MANUAL_USER] = "_users",
	};
	WM_AUTO_OUT struct wm_out choices = WM_OUT_MEMORY;
	enum manual_value value = manual_value_of(option, &choices);

	if (value == MANUAL_SWITCH)
		return;
	wm_out_text(out, option->value[0] == '[' ? "::" : ":");
	write_quoted(out, option->value);
	if (value == MANUAL_CHOICE)
		wm_out_printf(out, ":(%s)", wm_out_string(&choices));
	else
		wm_out_printf(out, ":%s", actions[value]);
}

static void write_option(const struct cli_option *option, bool by_letter, struct wm_out *out)
{
	bool optional = option->value && option->value[0] == '[';

	wm_out_text(out, " \\\n\t\t'*");
	if (by_letter)
		wm_out_printf(out, "-%c%s[", option->letter,
			      optional        ? "-"
			      : option->value ? "+"
					      : "");
	else
		wm_out_printf(out, "--%s%s[", option->name,
			      optional        ? "=-"
			      : option->value ? "="
					      : "");
	write_quoted(out, option->help);
	wm_out_char(out, ']');
	write_value(option, out);
	wm_out_char(out, '\'');
}

static void write_command(const struct cli_command *command, struct wm_out *out)
{
	WM_AUTO_OUT struct wm_out verbs = WM_OUT_MEMORY;
	struct manual_position position = {};

	wm_out_printf(out, "%s)\n\t_arguments -s -S '--help[show the options and examples]'",
		      command->name);
	for (const struct cli_option *option; (option = manual_next_option(command, &position));) {
		write_option(option, false, out);
		if (option->letter)
			write_option(option, true, out);
	}
	if (manual_verbs_of(command, &verbs))
		wm_out_printf(out, " \\\n\t\t'1:verb:(%s)'", wm_out_string(&verbs));
	wm_out_printf(out, " \\\n\t\t%s\n\t;;\n",
		      command->runs_command ? "'(-)1:command:_command_names -e' '*:argument:_files'"
					    : "'*:file:_files'");
}

void manual_write_zsh(struct wm_out *out)
{
	wm_out_text(out,
		    "#compdef waymark\n"
		    "# Completion for waymark " WM_VERSION ", made from its tables of options.\n"
		    "local -a subcommands=(\n");
	for (const struct cli_command *const *command = cli_commands; *command; command++) {
		wm_out_printf(out, "\t'%s:", (*command)->name);
		write_quoted(out, (*command)->summary);
		wm_out_text(out, "'\n");
	}
	wm_out_text(out, ")\n\n"
			 "if ((CURRENT == 2)) || [[ $words[2] == help ]]; then\n"
			 "\t_describe command subcommands\n"
			 "\treturn\n"
			 "fi\n"
			 "shift words\n"
			 "((CURRENT--))\n\n"
			 "case $words[1] in\n");
	for (const struct cli_command *const *command = cli_commands; *command; command++)
		write_command(*command, out);
	wm_out_text(out, "esac\n");
}

#include "cli/manual/manual.h"

/* Follows the words before the cursor, to tell options from their values and from a command. */
static const char driver[] = "_waymark_offer() {\n"
			     "\tmapfile -t COMPREPLY < <(compgen \"$@\" -- \"$word\")\n"
			     "}\n"
			     "\n"
			     "_waymark() {\n"
			     "\tlocal word=$2 options verbs runs_command option='' operands=0 i\n"
			     "\tlocal -A values\n"
			     "\tCOMPREPLY=()\n"
			     "\tif ((COMP_CWORD == 1)) || [[ ${COMP_WORDS[1]} == help ]]; then\n"
			     "\t\t_waymark_offer -W \"$_waymark_commands\"\n"
			     "\t\treturn\n"
			     "\tfi\n"
			     "\t_waymark_describe \"${COMP_WORDS[1]}\"\n"
			     "\tfor ((i = 2; i < COMP_CWORD; i++)); do\n"
			     "\t\tcase ${COMP_WORDS[i]} in\n"
			     "\t\t--) options='' option='' ;;\n"
			     "\t\t[=:]) option=${option:-?} ;;\n"
			     "\t\t-?*) option=${values[${COMP_WORDS[i]}]:+${COMP_WORDS[i]}} ;;\n"
			     "\t\t*) [[ $option ]] && option='' || operands=$((operands + 1)) ;;\n"
			     "\t\tesac\n"
			     "\t\t[[ $runs_command ]] && ((operands)) && break\n"
			     "\tdone\n"
			     "\tif [[ $option ]]; then\n"
			     "\t\tcase ${values[$option]:-text} in\n"
			     "\t\tfile) compopt -o default 2>/dev/null ;;\n"
			     "\t\tdirectory) compopt -o dirnames 2>/dev/null ;;\n"
			     "\t\tpid) _waymark_offer -W \"$(cd /proc && echo [0-9]*)\" ;;\n"
			     "\t\tuser) _waymark_offer -u ;;\n"
			     "\t\ttext) ;;\n"
			     "\t\t*) _waymark_offer -W \"${values[$option]}\" ;;\n"
			     "\t\tesac\n"
			     "\telif [[ $runs_command ]] && ((operands)); then\n"
			     "\t\tcompopt -o default 2>/dev/null\n"
			     "\telif [[ $word == -* ]]; then\n"
			     "\t\t_waymark_offer -W \"$options\"\n"
			     "\telif [[ $verbs ]] && ((!operands)); then\n"
			     "\t\t_waymark_offer -W \"$verbs\"\n"
			     "\telif [[ $runs_command && $word != */* ]]; then\n"
			     "\t\t_waymark_offer -c\n"
			     "\telse\n"
			     "\t\tcompopt -o default 2>/dev/null\n"
			     "\tfi\n"
			     "\treturn 0\n"
			     "}\n"
			     "\n"
			     "complete -F _waymark waymark\n";

static void write_value(const struct cli_option *option, struct wm_out *out)
{
	static const char *const kinds[] = {
		[MANUAL_TEXT] = "text", [MANUAL_FILE] = "file", [MANUAL_DIRECTORY] = "directory",
		[MANUAL_PID] = "pid",   [MANUAL_USER] = "user",
	};
	WM_AUTO_OUT struct wm_out choices = WM_OUT_MEMORY;
	enum manual_value value = manual_value_of(option, &choices);

	/* An optional value never has a word of its own. */
	if (value == MANUAL_SWITCH || option->value[0] == '[')
		return;

	const char *offer = value == MANUAL_CHOICE ? wm_out_string(&choices) : kinds[value];

	wm_out_printf(out, "\t\t\t[--%s]='%s'", option->name, offer);
	if (option->letter)
		wm_out_printf(out, " [-%c]='%s'", option->letter, offer);
	wm_out_char(out, '\n');
}

static void write_command(const struct cli_command *command, struct wm_out *out)
{
	struct manual_position names = {}, values = {};
	const struct cli_option *option;

	wm_out_printf(out, "\t%s)\n\t\truns_command='%s' verbs='", command->name,
		      command->runs_command ? "yes" : "");
	manual_verbs_of(command, out);
	wm_out_text(out, "'\n\t\toptions='--help");
	while ((option = manual_next_option(command, &names)))
		wm_out_printf(out, " --%s", option->name);
	wm_out_text(out, "'\n\t\tvalues=(\n");
	while ((option = manual_next_option(command, &values)))
		write_value(option, out);
	wm_out_text(out, "\t\t)\n\t\t;;\n");
}

void manual_write_bash(struct wm_out *out)
{
	wm_out_text(out,
		    "# Completion for waymark " WM_VERSION ", made from its tables of options.\n"
		    "_waymark_commands='help version");
	for (const struct cli_command *const *command = cli_commands; *command; command++)
		wm_out_printf(out, " %s", (*command)->name);
	wm_out_text(out, "'\n\n_waymark_describe() {\n\tcase $1 in\n");
	for (const struct cli_command *const *command = cli_commands; *command; command++)
		write_command(*command, out);
	wm_out_text(out, "\tesac\n}\n\n");
	wm_out_text(out, driver);
}

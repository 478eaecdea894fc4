#include "cli/args/command.h"

enum { PAGE_WIDTH = 80, HELP_COLUMN = 30 };

/* Writes words from column on, and goes on at indent in further lines. A newline stays one. */
static void write_wrapped(struct wm_out *out, const char *text, size_t column, size_t indent)
{
	for (bool line_start = true; *text; text += *text == ' ') {
		size_t length = strcspn(text, " \n");

		if (*text == '\n' || (!line_start && column + 1 + length > PAGE_WIDTH)) {
			text += *text == '\n';
			wm_out_char(out, '\n');
			wm_out_repeat(out, ' ', *text == '\n' ? 0 : indent);
			column = indent;
			line_start = true;
			continue;
		}
		wm_out_printf(out, "%s%.*s", line_start ? "" : " ", (int)length, text);
		column += length + !line_start;
		text += length;
		line_start = false;
	}
	wm_out_char(out, '\n');
}

static void write_option(const struct cli_option *option, struct wm_out *out)
{
	WM_AUTO_OUT struct wm_out spelling = WM_OUT_MEMORY;

	if (option->letter)
		wm_out_printf(&spelling, "  -%c, --%s", option->letter, option->name);
	else
		wm_out_printf(&spelling, "      --%s", option->name);
	if (option->value && option->value[0] == '[')
		wm_out_printf(&spelling, "[=%s", option->value + 1);
	else if (option->value)
		wm_out_printf(&spelling, " %s", option->value);

	bool fits = spelling.size + 2 <= HELP_COLUMN;

	wm_out_printf(out, "%s%s", wm_out_string(&spelling), fits ? "" : "\n");
	wm_out_repeat(out, ' ', HELP_COLUMN - (fits ? spelling.size : 0));
	write_wrapped(out, option->help, HELP_COLUMN, HELP_COLUMN);
}

void cli_write_examples(const struct cli_command *command, struct wm_out *out)
{
	wm_out_text(out, "\nExamples:\n");
	for (const char *line = command->examples; *line; line += *line == '\n') {
		size_t length = strcspn(line, "\n");

		wm_out_printf(out, "  %.*s\n", (int)length, line);
		line += length;
	}
}

void cli_write_help(const struct cli_command *command, struct wm_out *out)
{
	wm_out_printf(out, "Usage: waymark %s [OPTIONS]%s%s\n\n", command->name,
		      command->operands ? " " : "", command->operands ? command->operands : "");
	write_wrapped(out, command->description, 0, 0);
	if (command->write_more_help)
		command->write_more_help(out);
	cli_write_examples(command, out);
	for (const struct cli_group *group = command->groups;
	     group < command->groups + CLI_MAX_GROUPS; group++) {
		if (group->title)
			wm_out_printf(out, "\n%s:\n", group->title);
		for (const struct cli_option *option = group->options; option && option->name;
		     option++)
			if (option->help)
				write_option(option, out);
	}
}

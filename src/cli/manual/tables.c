#include "cli/manual/manual.h"

const struct cli_option *manual_next_option(const struct cli_command *command,
					    struct manual_position *position)
{
	for (; position->group < CLI_MAX_GROUPS; position->group++, position->index = 0) {
		const struct cli_option *options = command->groups[position->group].options;

		while (options && options[position->index].name)
			if (options[position->index++].help)
				return &options[position->index - 1];
	}
	return NULL;
}

enum manual_value manual_value_of(const struct cli_option *option, struct wm_out *words)
{
	static const struct {
		const char *start;
		enum manual_value value;
	} names[] = {
		{ "FILE", MANUAL_FILE },
		{ "DIR", MANUAL_DIRECTORY },
		{ "PID", MANUAL_PID },
		{ "USER", MANUAL_USER },
	};

	if (!option->value)
		return MANUAL_SWITCH;
	for (size_t i = 0; i < WM_COUNT(names); i++)
		if (strncmp(option->value, names[i].start, strlen(names[i].start)) == 0)
			return names[i].value;
	if (!option->choices.rows)
		return MANUAL_TEXT;
	for (size_t i = 0; cli_choice(option->choices, i); i++)
		wm_out_printf(words, "%s%s", i ? " " : "", cli_choice(option->choices, i));
	return MANUAL_CHOICE;
}

bool manual_verbs_of(const struct cli_command *command, struct wm_out *words)
{
	const char *operands = command->operands ?: "";
	size_t length = strspn(operands, "abcdefghijklmnopqrstuvwxyz|");

	for (size_t i = 0; i < length; i++)
		wm_out_char(words, (char)(operands[i] == '|' ? ' ' : operands[i]));
	return length;
}

/* Prints every command, option and choice of value, the hidden ones too, a line each. */
#include <stdio.h>

#include "cli/commands.h"

static void list_option(const char *command, const struct cli_option *option)
{
	const char *value = !option->value ? "" : option->value[0] == '[' ? " [VALUE]" : " VALUE";

	if (option->letter)
		printf("%s -%c%s\n", command, option->letter, value);
	if (option->name[0])
		printf("%s --%s%s\n", command, option->name, value);
	for (size_t i = 0; option->choices.rows && cli_choice(option->choices, i); i++)
		printf("%s --%s=%s\n", command, option->name, cli_choice(option->choices, i));
}

int main(void)
{
	for (const struct cli_command *const *at = cli_commands; *at; at++) {
		const struct cli_command *command = *at;

		puts(command->name);
		for (size_t i = 0; i < CLI_MAX_GROUPS; i++)
			for (const struct cli_option *option = command->groups[i].options;
			     option && option->name; option++)
				list_option(command->name, option);
	}
	return 0;
}

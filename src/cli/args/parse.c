#include <stdarg.h>
#include <stdio.h>

#include "base/text/suggest.h"
#include "base/vec.h"
#include "cli/args/command.h"
#include "cli/perf/elsewhere.h"
#include "cli/terminal/terminal.h"

struct parser {
	const struct cli_command *command;
	char **next;
	void *settings;
};

struct match {
	const struct cli_option *option;
	void *field;
};

void cli_usage_error(const struct cli_command *command, const char *format, ...)
{
	char text[1024];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	cli_say("%s", text);
	fprintf(stderr, "See 'waymark %s%s--help'.\n", command ? command->name : "",
		command ? " " : "");
	exit(CLI_USAGE);
}

/* By letter, or else by name. */
static struct match find(const struct parser *parser, char letter, const char *name)
{
	const struct cli_command *command = parser->command;
	struct wm_suggestion suggestion = { .typed = name };

	for (const struct cli_group *group = command->groups;
	     group < command->groups + CLI_MAX_GROUPS; group++) {
		for (const struct cli_option *option = group->options; option && option->name;
		     option++) {
			if (letter ? option->letter == letter
				   : name[0] && strcmp(option->name, name) == 0)
				return (struct match){ option, (char *)parser->settings +
								       group->offset +
								       option->offset };
			if (option->help)
				wm_suggest(&suggestion, option->name);
		}
	}
	if (letter == 'h' || strcmp(name, "help") == 0) {
		WM_AUTO_OUT struct wm_out out = WM_OUT_FD(STDOUT_FILENO);

		cli_write_help(command, &out);
		exit(cli_finish_output(&out, NULL));
	}
	wm_suggest(&suggestion, "help");

	/* As in -limit. */
	bool lacks_dash = letter && suggestion.best && strlen(name) >= 3;
	const char *advice = lacks_dash ? NULL : cli_instead_of_option(command->name, letter, name);

	if (advice && letter)
		cli_usage_error(command, "-%c is perf's: %s", letter, advice);
	if (advice)
		cli_usage_error(command, "--%s is perf's: %s", name, advice);
	if (letter && !lacks_dash)
		cli_usage_error(command, "unknown option -%c", letter);
	if (suggestion.best)
		cli_usage_error(command, "unknown option %s%s; did you mean --%s?",
				letter ? "-" : "--", name, suggestion.best);
	cli_usage_error(command, "unknown option --%s", name);
}

static bool takes_word(const struct cli_option *option, const char *word)
{
	if (option->is_value)
		return word && option->is_value(word);
	return option->value && option->value[0] != '[';
}

/* attached is the value in the option's own word, or NULL. */
static void apply(struct parser *parser, struct match match, const char *attached)
{
	const struct cli_option *option = match.option;
	struct wm_error err = {};
	char name[64];

	if (option->name[0])
		snprintf(name, sizeof(name), "--%s", option->name);
	else
		snprintf(name, sizeof(name), "-%c", option->letter);
	if (attached && !option->value)
		cli_usage_error(parser->command, "%s takes no value", name);
	if (!attached && takes_word(option, *parser->next)) {
		if (!*parser->next)
			cli_usage_error(parser->command, "%s needs a value: %s", name,
					option->value);
		attached = *parser->next++;
	}

	int rc = option->parse(attached, match.field, &err);

	if (rc < 0)
		cli_usage_error(parser->command, "%s: %s", name, wm_error_text(&err, rc));
}

static void take_long(struct parser *parser, const char *word)
{
	const char *equals = strchr(word, '=');
	char name[64];

	snprintf(name, sizeof(name), "%.*s", (int)strcspn(word, "="), word);
	apply(parser, find(parser, 0, name), equals ? equals + 1 : NULL);
}

static void take_letters(struct parser *parser, const char *word)
{
	for (const char *letter = word; *letter; letter++) {
		struct match match = find(parser, *letter, word);

		apply(parser, match, match.option->value && letter[1] ? letter + 1 : NULL);
		if (match.option->value)
			return;
	}
}

char **cli_parse(const struct cli_command *command, char **argv, void *settings)
{
	static WM_VEC(char *) operands;
	struct parser parser = { command, argv + 2, settings };
	bool options_ended = false, fits = true;

	while (*parser.next) {
		char *word = *parser.next++;

		if (options_ended || word[0] != '-' || !word[1]) {
			fits &= wm_vec_push(&operands, word);
			options_ended |= command->runs_command;
		} else if (word[1] != '-') {
			take_letters(&parser, word + 1);
		} else if (word[2]) {
			take_long(&parser, word + 2);
		} else {
			options_ended = true;
		}
	}
	if (!fits || !wm_vec_push(&operands, NULL))
		exit(cli_fail(&(struct wm_error){}, -ENOMEM));
	return operands.items;
}

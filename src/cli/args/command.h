/*
 * How a command is declared. Its options are a table, from which come both the parsing and --help.
 * Each command has a file, and a line in commands.h.
 */
#pragma once

#include "base/error.h"
#include "base/out.h"

enum { CLI_DONE, CLI_FAILED, CLI_USAGE };

/* Stores an option's text, which is NULL for a switch, in its field. See values.h. */
typedef int cli_parser(const char *text, void *field, struct wm_error *err);

/* The words that a value may be: an array whose rows each begin with one, the last with NULL. */
struct cli_choices {
	const void *rows;
	size_t row_size;
};

#define CLI_CHOICES(array) ((struct cli_choices){ array, sizeof(*(array)) })

/* NULL after the last. */
static inline const char *cli_choice(struct cli_choices choices, size_t index)
{
	return *(const char *const *)((const char *)choices.rows + index * choices.row_size);
}

struct cli_option {
	char letter;       /* or 0 */
	const char *name;  /* "" for a hidden option that has only a letter */
	const char *value; /* as help calls it; NULL for a switch; in brackets if it is optional */
	const char *help;  /* NULL hides the option: it is another spelling, or perf's and of no
			      effect */
	cli_parser *parse;
	size_t offset;              /* of the field, in its group's struct */
	struct cli_choices choices; /* for completion; zeroed unless parse chooses among words */
	/* If set, the value may be left out, and the next word is taken only if it passes. */
	bool (*is_value)(const char *word);
};

struct cli_group {
	const char *title;
	const struct cli_option *options; /* ends with a zeroed one */
	size_t offset;                    /* of its struct, in the command's settings */
};

enum { CLI_MAX_GROUPS = 10 };

struct cli_command {
	const char *name;
	const char *summary;
	const char *operands;
	const char *description;
	void (*write_more_help)(struct wm_out *out); /* after the description; may be NULL */
	const char *examples;                        /* a line each */
	struct cli_group groups[CLI_MAX_GROUPS];
	bool runs_command; /* the first operand ends the options */
	/*
	 * argv is the whole command line, with this command's name second. Returns the exit status.
	 */
	int (*run)(const struct cli_command *command, char **argv);
};

/*
 * Fills in settings, and returns the operands, which end with NULL and last for ever. Exits on
 * wrong usage, and after --help.
 */
char **cli_parse(const struct cli_command *command, char **argv, void *settings);

void cli_write_help(const struct cli_command *command, struct wm_out *out);
void cli_write_examples(const struct cli_command *command, struct wm_out *out);
/* Says what is wrong and where the help is, and exits. command may be NULL. */
_Noreturn WM_PRINTF(2, 3) void cli_usage_error(const struct cli_command *command,
					       const char *format, ...);

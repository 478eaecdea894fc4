/* Parsers for the values of options, each with the type of its field. */
#pragma once

#include "cli/args/command.h"

/* A parser has one signature, and most need only part of it. */
#define CLI_PARSER(name)                                                                        \
	int name(const char *text __attribute__((unused)), void *field __attribute__((unused)), \
		 struct wm_error *err __attribute__((unused)))

cli_parser cli_switch;       /* bool, set */
cli_parser cli_switch_off;   /* bool, cleared */
cli_parser cli_ignore;       /* none */
cli_parser cli_quiet;        /* none */
cli_parser cli_text;         /* const char * */
cli_parser cli_existing;     /* const char *, a path that can be read */
cli_parser cli_directory;    /* the same, of a directory */
cli_parser cli_count;        /* uint64_t */
cli_parser cli_positive;     /* uint64_t */
cli_parser cli_duration;     /* uint64_t, in nanoseconds */
cli_parser cli_milliseconds; /* the same; a bare number is milliseconds, as perf has it */
cli_parser cli_percent;      /* double */
cli_parser cli_ids;          /* wm_u64_vec, from a list with commas */
cli_parser cli_names;        /* wm_word_vec likewise, and the whole: a name may hold commas */
cli_parser cli_event_names;  /* wm_word_vec likewise, but for commas in a PMU's terms */
cli_parser cli_format;       /* enum wm_table_format */

extern const char *const cli_format_names[];

/* The index of text among choices. A failure lists them. */
int cli_choose(const char *text, struct cli_choices choices, struct wm_error *err);

/* The index of the name that is its extension, or else 0. path may be NULL. */
int cli_format_of_path(const char *path, const char *const *names);

/* A switch of perf's that asks for what waymark does anyway. */
#define CLI_IGNORED(letter, name)                    \
	{                                            \
		letter, name, NULL, NULL, cli_ignore \
	}

/* Likewise, since text has no colours. */
#define CLI_COLOUR_OPTION                                                             \
	{                                                                             \
		0, "stdio-color", "WHEN", NULL, cli_ignore, .is_value = cli_says_when \
	}
bool cli_says_when(const char *word);

#define CLI_FORMAT_OPTION(type, field)                                                \
	{                                                                             \
		0, "format", "FORMAT", "text (the default), json or csv", cli_format, \
			offsetof(type, field), CLI_CHOICES(cli_format_names)          \
	}

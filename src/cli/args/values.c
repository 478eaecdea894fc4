#include "cli/args/values.h"

#include <sys/stat.h>

#include <stdio.h>

#include "base/text/grid.h"
#include "base/text/suggest.h"
#include "base/text/units.h"
#include "cli/terminal/terminal.h"
#include "profile/filter.h"

CLI_PARSER(cli_switch)
{
	*(bool *)field = true;
	return 0;
}

CLI_PARSER(cli_switch_off)
{
	*(bool *)field = false;
	return 0;
}

CLI_PARSER(cli_ignore)
{
	return 0;
}

CLI_PARSER(cli_quiet)
{
	cli_keep_quiet();
	return 0;
}

CLI_PARSER(cli_text)
{
	*(const char **)field = text;
	return text[0] ? 0 : wm_fail(err, EINVAL, "the value is empty");
}

CLI_PARSER(cli_existing)
{
	return access(text, R_OK) < 0 ? wm_fail_errno(err, "%s", text) : cli_text(text, field, err);
}

CLI_PARSER(cli_directory)
{
	struct stat status;

	if (stat(text, &status) == 0 && !S_ISDIR(status.st_mode))
		return wm_fail(err, ENOTDIR, "%s is not a directory", text);
	return cli_existing(text, field, err);
}

CLI_PARSER(cli_count)
{
	return wm_parse_count(text, field)
		       ? 0
		       : wm_fail(err, EINVAL, "'%s' is not a whole number", text);
}

CLI_PARSER(cli_positive)
{
	if (wm_parse_count(text, field) && *(uint64_t *)field > 0 &&
	    *(uint64_t *)field <= INT64_MAX)
		return 0;
	return wm_fail(err, EINVAL, "'%s' is not a whole number above 0", text);
}

CLI_PARSER(cli_duration)
{
	if (wm_parse_duration(text, field) && *(uint64_t *)field > 0)
		return 0;
	return wm_fail(err, EINVAL, "'%s' is not a duration, such as 250us, 20ms or 2s", text);
}

CLI_PARSER(cli_milliseconds)
{
	uint64_t *duration = field;

	if (!wm_parse_count(text, duration) || *duration > UINT32_MAX)
		return cli_duration(text, field, err);
	*duration *= WM_MS;
	return 0;
}

CLI_PARSER(cli_percent)
{
	char *end;
	double value = strtod(text, &end);

	*(double *)field = value;
	if (end > text && (!*end || strcmp(end, "%") == 0) && value >= 0 && value <= 100)
		return 0;
	return wm_fail(err, EINVAL, "'%s' is not a percentage from 0 to 100", text);
}

CLI_PARSER(cli_ids)
{
	for (const char *at = text;; at++) {
		char *end;
		long id = strtol(at, &end, 10);

		if (end == at || (*end && *end != ',') || id < -1 || id > INT32_MAX)
			return wm_fail(err, EINVAL, "'%s' is not a list of numbers, such as 12,345",
				       text);
		if (!wm_vec_push((wm_u64_vec *)field, (uint64_t)id))
			return -ENOMEM;
		at = end;
		if (!*at)
			return 0;
	}
}

static int split(const char *text, size_t (*first_length)(const char *), wm_word_vec *list,
		 struct wm_error *err)
{
	static struct wm_arena words; /* lasts as long as the arguments do */

	if (!*text)
		return wm_fail(err, EINVAL, "the list is empty");
	do {
		size_t length = first_length(text);
		const char *word = wm_arena_copy(&words, text, length);

		if (!word || !wm_vec_push(list, word))
			return -ENOMEM;
		text += length;
	} while (*text++);
	return 0;
}

static size_t word_length(const char *text)
{
	return strcspn(text, ",");
}

/* A name may hold commas, and may begin with the space that others type after one. */
CLI_PARSER(cli_names)
{
	wm_word_vec *list = field;

	if (strchr(text, ',') && !wm_vec_push(list, text))
		return -ENOMEM;

	size_t first = list->count;
	int rc = split(text, word_length, list, err);

	for (size_t i = first + 1, end = list->count; rc == 0 && i < end; i++) {
		const char *bare = list->items[i] + strspn(list->items[i], " ");

		if (bare != list->items[i] && !wm_vec_push(list, bare))
			rc = -ENOMEM;
	}
	return rc;
}

/* As in cpu/event=0x3c,umask=0/u. After a colon, as in mem:0x1000/8, a slash opens no terms. */
static size_t event_length(const char *text)
{
	const char *open = text + strcspn(text, ",/:"),
		   *close = *open == '/' ? strchr(open + 1, '/') : NULL;

	return close ? (size_t)(close - text) + word_length(close) : word_length(text);
}

CLI_PARSER(cli_event_names)
{
	return split(text, event_length, field, err);
}

int cli_format_of_path(const char *path, const char *const *names)
{
	const char *dot = path ? strrchr(path, '.') : NULL;

	for (int format = 0; dot && names[format]; format++)
		if (strcasecmp(dot + 1, names[format]) == 0)
			return format;
	return 0;
}

int cli_choose(const char *text, struct cli_choices choices, struct wm_error *err)
{
	WM_AUTO_OUT struct wm_out all = WM_OUT_MEMORY;
	struct wm_suggestion suggestion = { .typed = text };
	const char *word;

	for (size_t i = 0; (word = cli_choice(choices, i)); i++) {
		if (strcmp(word, text) == 0)
			return (int)i;
		wm_suggest(&suggestion, word);
		wm_out_printf(&all, "%s%s",
			      !i                           ? ""
			      : cli_choice(choices, i + 1) ? ", "
							   : " or ",
			      word);
	}
	if (suggestion.best)
		return wm_fail(err, EINVAL, "unknown value '%s'; did you mean '%s'?", text,
			       suggestion.best);
	return wm_fail(err, EINVAL, "'%s' is not %s", text, wm_out_string(&all));
}

bool cli_says_when(const char *word)
{
	return strcmp(word, "always") == 0 || strcmp(word, "never") == 0 ||
	       strcmp(word, "auto") == 0;
}

const char *const cli_format_names[] = { "text", "json", "csv", NULL };

CLI_PARSER(cli_format)
{
	int choice = cli_choose(text, CLI_CHOICES(cli_format_names), err);

	if (choice >= 0)
		*(enum wm_table_format *)field = choice;
	return WM_MIN(choice, 0);
}

#include "record/probes/spec.h"

#include <ctype.h>

#include "base/strings.h"

#define SPACES " \t\r\n"
#define LETTERS "abcdefghijklmnopqrstuvwxyz"

static char *trim(char *text)
{
	size_t length = strlen(text);

	while (length && strchr(SPACES, text[length - 1]))
		text[--length] = '\0';
	return text + strspn(text, SPACES);
}

static bool skip(const char **text, const char *word)
{
	const char *at = *text + strspn(*text, SPACES);

	if (wm_starts_with(at, word))
		*text = at + strlen(word);
	return wm_starts_with(at, word);
}

static bool read_argument(const char **text, uint8_t *argument)
{
	char *end;

	if (!skip(text, "arg") || !isdigit((unsigned char)**text))
		return false;

	unsigned long number = strtoul(*text, &end, 10);

	*text = end;
	*argument = (uint8_t)number;
	return number >= 1 && number <= WM_MAX_ARGUMENTS;
}

static int parse_value(const char *text, struct wm_value_spec *value, struct wm_error *err)
{
	const char *at = text;

	value->is_text = skip(&at, "str(");
	if (read_argument(&at, &value->argument) &&
	    (!value->is_text ||
	     ((!skip(&at, ",") || read_argument(&at, &value->length)) && skip(&at, ")"))) &&
	    !*at)
		return 0;
	return wm_fail(err, EINVAL,
		       "'%s' is not argN, str(argN) or str(argN,argN), with N from 1 to %d", text,
		       WM_MAX_ARGUMENTS);
}

/* The comma before the last "WORD=". Names in C++ have commas too. */
static char *find_option(char *text)
{
	char *found = NULL;

	for (char *comma = text; (comma = strchr(comma, ',')); comma++) {
		const char *word = comma + 1 + strspn(comma + 1, SPACES);
		const char *after = word + strspn(word, LETTERS);

		if (after > word && skip(&after, "="))
			found = comma;
	}
	return found;
}

static int take_options(char *text, struct wm_probe_spec *spec, struct wm_error *err)
{
	for (char *rest; (rest = find_option(text));) {
		*rest++ = '\0';

		const char *word = trim(strsep(&rest, "="));
		struct wm_value_spec *value = strcmp(word, "label") == 0 ? &spec->label
					      : strcmp(word, "id") == 0  ? &spec->id
									 : NULL;

		if (!value || value->argument)
			return wm_fail(err, EINVAL,
				       "'%s=': a probe takes one label= and one id=", word);

		int rc = parse_value(trim(rest), value, err);

		if (rc < 0)
			return rc;
	}
	return 0;
}

/* Neither that of a path, nor that of Go's "F[...]". */
static char *find_dots(char *text)
{
	for (char *dots = text; (dots = strstr(dots, "..")); dots++) {
		if (dots > text && !strchr("/:[.", dots[-1]))
			return dots;
	}
	return NULL;
}

/* One that is not half of a "::". */
static char *find_colon(char *text)
{
	for (char *colon = text; (colon = strchr(colon, ':')); colon += 2)
		if (colon[1] != ':')
			return colon;
	return NULL;
}

/* Ends the text at its last colon, and gives what followed; or NULL. */
static char *take_last_part(char *text)
{
	char *colon = strrchr(text, ':');

	if (colon)
		*colon++ = '\0';
	return colon;
}

static int parse_usdt(char *text, struct wm_point *point, struct wm_error *err)
{
	*point = (struct wm_point){ WM_AT_USDT, .name = take_last_part(text) };
	point->provider = take_last_part(text);
	point->file = point->provider ? text : NULL;
	point->provider = point->provider ?: text;
	if (point->name && point->name[0] && point->provider[0] && text[0])
		return 0;
	return wm_fail(err, EINVAL, "write usdt:PROVIDER:PROBE; `waymark probes` lists them");
}

static bool parse_address(char *text, struct wm_point *point)
{
	char *plus = strrchr(text, '+'), *end;

	if (!plus || plus == text || !wm_starts_with(plus, "+0x") ||
	    !isxdigit((unsigned char)plus[3]))
		return false;
	*point = (struct wm_point){ WM_AT_ADDRESS, text, .address = strtoull(plus + 1, &end, 16) };
	if (!*end)
		*plus = '\0';
	return !*end;
}

static int parse_point(char *text, struct wm_point *point, struct wm_error *err)
{
	if (wm_starts_with(text, "usdt:"))
		return parse_usdt(text + strlen("usdt:"), point, err);
	if (parse_address(text, point))
		return 0;

	char *colon = find_colon(text);

	*point = (struct wm_point){ WM_AT_FUNCTION, colon ? text : NULL,
				    .name = colon ? colon + 1 : text };
	if (colon)
		*colon = '\0';
	if (text[0] && point->name[0])
		return 0;
	return wm_fail(err, EINVAL,
		       "write [FILE:]FUNCTION, FILE+0xOFFSET or usdt:[FILE:]PROVIDER:PROBE");
}

static char *take_name(char **text)
{
	char *equals = strchr(*text, '='), *cxx = strstr(*text, "operator");

	return equals && !(cxx && cxx < equals && !isalnum((unsigned char)equals[-1])) &&
			       !(cxx && cxx + strlen("operator") == equals)
		       ? trim(strsep(text, "="))
		       : NULL;
}

/* spare has room for a copy of the text. */
static int parse(char *text, char *spare, struct wm_probe_spec *spec, struct wm_error *err)
{
	int rc = take_options(text, spec, err);

	spec->name = take_name(&text);

	char *dots = find_dots(text = trim(text));

	if (dots)
		*dots = '\0';
	text = trim(text);
	memcpy(spare, text, strlen(text) + 1);
	rc = rc ?: parse_point(text, &spec->begin, err);
	if (rc == 0 && dots)
		rc = parse_point(trim(dots + 2), &spec->end, err);
	if (rc < 0)
		return rc;
	if (spec->begin.kind == WM_AT_USDT && !dots)
		return wm_fail(err, EINVAL,
			       "a span needs two USDT probes, as in usdt:A:start..usdt:A:done");
	spec->name = spec->name ?: spec->begin.name ?: wm_base_name(spare);
	if (!spec->name[0] || strlen(spec->name) > WM_LONGEST_PROBE_NAME)
		return wm_fail(err, EINVAL, "put a name of 1 to %d bytes in front, as in request=",
			       WM_LONGEST_PROBE_NAME);
	return 0;
}

int wm_probe_parse(const char *text, wm_probe_specs *specs, struct wm_error *err)
{
	size_t size = strlen(text) + 1;
	WM_AUTO_FREE char *strings = malloc(2 * size);
	struct wm_probe_spec spec = { strings };

	if (specs->count == WM_MAX_PROBES)
		return wm_fail(err, EINVAL, "there can be at most %d", WM_MAX_PROBES);
	if (!strings || !wm_vec_reserve(specs, specs->count + 1))
		return -ENOMEM;

	int rc = parse(memcpy(strings, text, size), strings + size, &spec, err);

	if (rc == 0) {
		spec.strings = wm_take(strings);
		specs->items[specs->count++] = spec;
	}
	return rc;
}

void wm_probe_specs_free(wm_probe_specs *specs)
{
	wm_vec_each(spec, specs)
		free(spec->strings);
	wm_vec_free(specs);
}

static bool same_text(const char *a, const char *b)
{
	return strcmp(a ?: "", b ?: "") == 0;
}

bool wm_same_point(const struct wm_point *a, const struct wm_point *b)
{
	return a->kind == b->kind && a->address == b->address && same_text(a->file, b->file) &&
	       same_text(a->provider, b->provider) && same_text(a->name, b->name);
}

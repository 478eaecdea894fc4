/* Text as tools write it and editors save it, in pieces that borrow from the file. */
#pragma once

#include <ctype.h>

#include "base/out.h"

/* A file's text as UTF-8. That of UTF-16 is kept in storage, whose error tells of failure. */
struct wm_bytes wm_text_of_file(struct wm_bytes file, struct wm_out *storage);

/* Zero-initialised but for the text is at its start. */
struct wm_text_lines {
	struct wm_bytes rest;
	size_t number; /* of the line that was given last */
};

/* A line keeps its indent, but no blanks at its end. */
bool wm_text_next_line(struct wm_text_lines *lines, struct wm_bytes *line);

static inline struct wm_bytes wm_text(const char *string)
{
	return (struct wm_bytes){ (const uint8_t *)string, strlen(string) };
}

static inline struct wm_bytes wm_text_first(struct wm_bytes text, size_t length)
{
	return (struct wm_bytes){ text.data, length };
}

static inline struct wm_bytes wm_text_from(struct wm_bytes text, size_t start)
{
	return start ? (struct wm_bytes){ text.data + start, text.size - start } : text;
}

/* What lies before a part of the text. */
static inline struct wm_bytes wm_text_before(struct wm_bytes text, struct wm_bytes part)
{
	return wm_text_first(text, (size_t)(part.data - text.data));
}

static inline bool wm_text_starts(struct wm_bytes text, const char *prefix)
{
	return text.size >= strlen(prefix) && memcmp(text.data, prefix, strlen(prefix)) == 0;
}

static inline bool wm_text_ends(struct wm_bytes text, const char *suffix)
{
	return text.size >= strlen(suffix) &&
	       wm_text_starts(wm_text_from(text, text.size - strlen(suffix)), suffix);
}

static inline bool wm_text_is(struct wm_bytes text, const char *string)
{
	return text.size == strlen(string) && wm_text_starts(text, string);
}

/* How much lies before the first such part; all of the text if there is none. */
static inline size_t wm_text_find(struct wm_bytes text, const char *part)
{
	const uint8_t *found = text.size ? memmem(text.data, text.size, part, strlen(part)) : NULL;

	return found ? (size_t)(found - text.data) : text.size;
}

static inline bool wm_text_has(struct wm_bytes text, const char *part)
{
	return wm_text_find(text, part) < text.size;
}

/* No name may hold one. */
static inline bool wm_text_has_nul(struct wm_bytes text)
{
	return text.size && memchr(text.data, 0, text.size);
}

static inline size_t wm_text_indent(struct wm_bytes text)
{
	size_t indent = 0;

	while (indent < text.size && isblank(text.data[indent]))
		indent++;
	return indent;
}

struct wm_bytes wm_text_trimmed(struct wm_bytes text);

/* These take a piece off the text. It is empty if there is none. */
struct wm_bytes wm_text_take_word(struct wm_bytes *text);
struct wm_bytes wm_text_take_last_word(struct wm_bytes *text);
/* The separator goes too. */
struct wm_bytes wm_text_take_until(struct wm_bytes *text, const char *separator);
/* False, with the text as it was, unless it ends so. */
bool wm_text_drop_end(struct wm_bytes *text, const char *suffix);

/* Whether it is digits alone, of base 10 or 16, that fit. */
bool wm_text_number(struct wm_bytes text, unsigned base, uint64_t *number);
/* Splits the text around the last such character. */
bool wm_text_split_last(struct wm_bytes text, char separator, struct wm_bytes *before,
			struct wm_bytes *after);

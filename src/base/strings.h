/*
 * A string table: one copy of each distinct string, with a dense id. The copies never move, so
 * two strings of one table are equal exactly when their pointers are. Zero-initialised is empty.
 */
#pragma once

#include "base/arena.h"
#include "base/table.h"

struct wm_strings {
	WM_TABLE(const char *) all;
	struct wm_arena arena;
};

/* The id of the first length bytes of text, which hold no NUL. WM_NONE when memory runs out. */
uint32_t wm_strings_id(struct wm_strings *strings, const char *text, size_t length);
/* The table's copy of text, or NULL when memory runs out. */
const char *wm_strings_intern(struct wm_strings *strings, const char *text);
void wm_strings_free(struct wm_strings *strings);

static inline bool wm_starts_with(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0;
}

static inline bool wm_ends_with(const char *text, const char *suffix)
{
	size_t length = strlen(text), tail = strlen(suffix);

	return length >= tail && strcmp(text + length - tail, suffix) == 0;
}

/* What follows the last slash. */
static inline const char *wm_base_name(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash && slash[1] ? slash + 1 : path;
}

/* False if it had to be cut short. */
static inline bool wm_copy_text(char *to, size_t size, const char *text)
{
	size_t length = strnlen(text, size - 1);

	memcpy(to, text, length);
	to[length] = '\0';
	return !text[length];
}

/* Text without the byte order mark of UTF-8. */
static inline struct wm_bytes wm_without_bom(struct wm_bytes text)
{
	static const uint8_t mark[] = { 0xef, 0xbb, 0xbf };

	if (text.size < sizeof(mark) || memcmp(text.data, mark, sizeof(mark)) != 0)
		return text;
	return (struct wm_bytes){ text.data + sizeof(mark), text.size - sizeof(mark) };
}

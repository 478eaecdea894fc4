/*
 * Reads JSON a value at a time, in constant memory. It is ours because the libraries hold a number
 * in a double or an int64_t, and a kernel address fits neither.
 *
 * The first problem stays, and after it every call yields nothing: read on, then check once.
 *
 *	for (wm_json_enter(&json, '{'); (key = wm_json_next_key(&json));)
 *		if (strcmp(key, "pid") == 0)
 *			pid = wm_json_integer(&json);
 *		else
 *			wm_json_skip(&json);
 */
#pragma once

#include "base/cursor.h"
#include "base/out.h"

enum { WM_JSON_MAX_DEPTH = 64 }; /* of a value that is skipped */

struct wm_json_reader {
	struct wm_cursor cur;
	size_t size;
	struct wm_out text; /* the last key or string */
	bool at_first;      /* member or element, before which there is no comma */
	const char *problem;
	size_t problem_at;
	bool exhausted; /* the problem is our memory, and not the text */
};

struct wm_json_reader wm_json_reader_over(struct wm_bytes text);
void wm_json_reader_free(struct wm_json_reader *json);

/* For a problem of the caller's own, which must be a constant. */
void wm_json_fail(struct wm_json_reader *json, const char *problem);
void wm_json_exhausted(struct wm_json_reader *json);

/* The first character of the next value; 0 at the end. */
char wm_json_peek(struct wm_json_reader *json);
/* Steps into an object or an array. */
void wm_json_enter(struct wm_json_reader *json, char bracket);
/* These two step out at the end. Read or skip a value after each success. */
const char *wm_json_next_key(struct wm_json_reader *json);
bool wm_json_next_element(struct wm_json_reader *json);

/* Lasts until the next key or string. An escaped NUL or a lone surrogate becomes U+FFFD. */
const char *wm_json_text(struct wm_json_reader *json);
/* Any that 64 bits hold; a negative one in two's complement. */
uint64_t wm_json_integer(struct wm_json_reader *json);
void wm_json_skip(struct wm_json_reader *json);

/* The lines of folded stacks, as tools write them and editors save them. */
#pragma once

#include "base/out.h"

struct wm_folded_line {
	/* A weight such as 1,234 counts as a fraction: it is one in some countries. */
	enum { WM_LINE_STACK, WM_LINE_FRACTION, WM_LINE_OTHER } kind;
	size_t number;
	struct wm_bytes stack;
	uint64_t weight;
};

/* Zero-initialised but for the text, which is UTF-8, is at its start. */
struct wm_folded_lines {
	struct wm_bytes rest;
	size_t number;
};

/* The next line that is neither blank nor a comment. */
bool wm_folded_next_line(struct wm_folded_lines *lines, struct wm_folded_line *line);
/* Takes the first name that is not empty off a stack. */
bool wm_folded_next_name(struct wm_bytes *stack, struct wm_bytes *name);

/*
 * A file's text as UTF-8. That of a UTF-16 file is kept in storage, whose error tells of failure.
 */
struct wm_bytes wm_folded_text(struct wm_bytes file, struct wm_out *storage);

/* The lines of folded stacks. */
#pragma once

#include "formats/text/lines.h"

struct wm_folded_line {
	/* A weight such as 1,234 is ambiguous: it has a fraction in some countries. */
	enum { WM_LINE_STACK, WM_LINE_AMBIGUOUS, WM_LINE_OTHER } kind;
	size_t number;
	struct wm_bytes stack;
	uint64_t weight; /* its whole part */
	double fraction;
};

/* The next line that is neither blank nor a comment. */
bool wm_folded_next_line(struct wm_text_lines *lines, struct wm_folded_line *line);
/* Takes the first name that is not empty off a stack. */
bool wm_folded_next_name(struct wm_bytes *stack, struct wm_bytes *name);

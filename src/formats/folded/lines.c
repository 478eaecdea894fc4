#include "formats/folded/lines.h"

#include <math.h>

enum { MAX_WEIGHT_TEXT = 40 };

/* As in 1.5, .25 and 2e-05. */
static void parse_real(struct wm_bytes word, struct wm_folded_line *line)
{
	char text[MAX_WEIGHT_TEXT + 1] = {}, *end;

	if (word.size > MAX_WEIGHT_TEXT)
		return;
	memcpy(text, word.data, word.size);
	if (strchr("+-", text[0]) || text[strspn(text, "0123456789.,eE+-")])
		return;

	double value = strtod(text, &end), whole;

	if (!*end && value < 0x1p64) {
		line->kind = WM_LINE_STACK;
		line->fraction = modf(value, &whole);
		line->weight = (uint64_t)whole;
	} else if (*end && isdigit(word.data[0]) && !text[strspn(text, "0123456789.,")]) {
		line->kind = WM_LINE_AMBIGUOUS;
	}
}

static void parse(struct wm_bytes text, struct wm_folded_line *line)
{
	struct wm_bytes stack = text, weight = wm_text_take_last_word(&stack);

	*line = (struct wm_folded_line){ WM_LINE_OTHER, .stack = wm_text_trimmed(stack) };
	if (!line->stack.size || wm_text_has_nul(text))
		return;
	if (wm_text_number(weight, 10, &line->weight))
		line->kind = WM_LINE_STACK;
	else
		parse_real(weight, line);
}

bool wm_folded_next_line(struct wm_text_lines *lines, struct wm_folded_line *line)
{
	for (struct wm_bytes text; wm_text_next_line(lines, &text);) {
		text = wm_text_trimmed(text);
		if (!text.size)
			continue;
		parse(text, line);
		line->number = lines->number;
		/* A thread's name may begin with # too. */
		if (text.data[0] != '#' || (line->kind == WM_LINE_STACK && wm_text_has(text, ";")))
			return true;
	}
	return false;
}

bool wm_folded_next_name(struct wm_bytes *stack, struct wm_bytes *name)
{
	while (stack->size) {
		*name = wm_text_trimmed(wm_text_take_until(stack, ";"));
		if (name->size)
			return true;
	}
	return false;
}

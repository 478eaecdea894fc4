/* A perf map has a line for each function: "START SIZE NAME", with both numbers in hex. */
#include <ctype.h>

#include "object/jit/code.h"

static void skip_blanks(struct wm_cursor *line)
{
	while (line->left && isblank(*line->at))
		wm_cursor_u8(line);
}

/* A number and the blanks around it. */
static uint64_t read_hex(struct wm_cursor *line)
{
	uint64_t value = 0;
	size_t digits = 0;

	skip_blanks(line);
	if (line->left > 2 && line->at[0] == '0' && tolower(line->at[1]) == 'x')
		wm_cursor_take(line, 2);
	for (; line->left && isxdigit(*line->at) && !(value >> 60); digits++) {
		int digit = tolower(wm_cursor_u8(line));

		value = value << 4 | (unsigned)(isdigit(digit) ? digit - '0' : digit - 'a' + 10);
	}
	if (!digits || !isblank(wm_cursor_u8(line)))
		wm_cursor_fail(line);
	skip_blanks(line);
	return value;
}

ssize_t wm_perf_map_read(struct wm_jit_list *list, struct wm_bytes bytes, uint64_t since)
{
	struct wm_cursor rest = wm_cursor_over(bytes.data, bytes.size, false);

	for (const uint8_t *end; rest.left && (end = memchr(rest.at, '\n', rest.left));) {
		struct wm_cursor line = wm_cursor_part(&rest, (size_t)(end - rest.at) + 1);
		struct wm_jit_code code = { .start = read_hex(&line), .since = since };
		uint64_t size = read_hex(&line);

		while (line.left && isspace(line.at[line.left - 1]))
			line.left--;
		int rc = wm_jit_list_add(list, code, size, (const char *)line.at, line.left);

		if (rc < 0)
			return rc;
	}
	return (ssize_t)(bytes.size - rest.left);
}

#include "language/python/lines.h"

#include "base/cursor.h"

/* 3.9: each pair moves on by so many bytes, and then by so many lines. */
static uint32_t line_by_starts(struct wm_cursor cur, uint32_t line, uint64_t instruction)
{
	for (uint64_t at = 0; cur.left && (at += wm_cursor_u8(&cur)) <= instruction;)
		line += (uint32_t)(int8_t)wm_cursor_u8(&cur);
	return line;
}

/* 3.10: each pair gives the line of the next so many bytes. */
static uint32_t line_by_ranges(struct wm_cursor cur, uint32_t line, uint64_t instruction)
{
	for (uint64_t end = 0; cur.left;) {
		end += wm_cursor_u8(&cur);

		int8_t change = (int8_t)wm_cursor_u8(&cur);

		line += change == INT8_MIN ? 0 : (uint32_t)change;
		if (instruction < end)
			return change == INT8_MIN ? 0 : line;
	}
	return 0;
}

/* Six bits to a byte, and the sign in the lowest. */
static uint32_t take_change(struct wm_cursor *cur)
{
	enum { MORE = 64 };
	uint32_t value = 0;
	uint8_t byte = MORE;

	for (unsigned shift = 0; shift < 32 && byte & MORE; shift += 6) {
		byte = wm_cursor_u8(cur);
		value |= (uint32_t)(byte % MORE) << shift;
	}
	return value & 1 ? -(value >> 1) : value >> 1;
}

/* From 3.11: each entry begins with a byte that has its form and its length. Columns follow. */
static uint32_t line_by_locations(struct wm_cursor cur, uint32_t line, uint64_t instruction)
{
	enum { BEGINS = 0x80, SAME_LINE = 10, NO_COLUMNS = 13, LONG = 14, NOWHERE = 15 };

	for (uint64_t end = 0; cur.left;) {
		uint8_t byte = wm_cursor_u8(&cur), form = byte >> 3 & 15;

		if (!(byte & BEGINS))
			continue;
		if (form == NO_COLUMNS || form == LONG)
			line += take_change(&cur);
		else if (form > SAME_LINE && form < NO_COLUMNS)
			line += form - SAME_LINE;
		end += 2 * (uint64_t)(byte % 8 + 1);
		if (instruction < end)
			return form == NOWHERE ? 0 : line;
	}
	return 0;
}

uint32_t wm_python_line(unsigned minor, struct wm_bytes table, uint32_t first_line,
			int32_t instruction)
{
	struct wm_cursor cur = wm_cursor_over(table.data, table.size, false);

	if (instruction == WM_PYTHON_NO_INSTRUCTION)
		return 0;
	if (instruction < 0)
		return first_line;
	return (minor >= 11   ? line_by_locations
		: minor == 10 ? line_by_ranges
			      : line_by_starts)(cur, first_line, (uint64_t)instruction);
}

#include "base/text/escape.h"

#include <utf8proc.h>

#define INVALID UINT32_MAX

enum { ESCAPE_WIDTH = 4 }; /* \xNN */

struct character {
	uint32_t point; /* or INVALID, for one byte that is not UTF-8 */
	uint32_t size;
};

WM_INLINE struct character character_at(const char *text)
{
	if (wm_likely((uint8_t)text[0] < 0x80))
		return (struct character){ (uint8_t)text[0], 1 };

	int32_t point;
	ssize_t size = utf8proc_iterate((const uint8_t *)text, -1, &point);

	return size < 0 ? (struct character){ INVALID, 1 }
			: (struct character){ (uint32_t)point, (uint32_t)size };
}

WM_INLINE bool is_printable(uint32_t point)
{
	if (point < 0xa0)
		return point >= ' ' && point < 0x7f;
	/* Line separators, the marks that reorder text, and the two that XML forbids. */
	return point != INVALID && !(point >= 0x2028 && point <= 0x202e) &&
	       !(point >= 0x2066 && point <= 0x2069) && point != 0xfffe && point != 0xffff;
}

static size_t width_of(struct character c)
{
	if (!is_printable(c.point))
		return ESCAPE_WIDTH * c.size;
	return c.size == 1 ? 1 : (size_t)utf8proc_charwidth((int32_t)c.point);
}

static void put_plain(struct wm_out *out, const char *text, struct character c)
{
	if (is_printable(c.point)) {
		wm_out_bytes(out, text, c.size);
		return;
	}
	for (uint32_t i = 0; i < c.size; i++) {
		wm_out_text(out, "\\x");
		wm_out_hex(out, (uint8_t)text[i], 2, '0');
	}
}

void wm_out_plain(struct wm_out *out, const char *text)
{
	const char *run = text;

	for (struct character c; (c = character_at(text)).point; text += c.size) {
		if (wm_likely(is_printable(c.point)))
			continue;
		wm_out_bytes(out, run, (size_t)(text - run));
		put_plain(out, text, c);
		run = text + c.size;
	}
	wm_out_bytes(out, run, (size_t)(text - run));
}

size_t wm_plain_width(const char *text)
{
	size_t width = 0;

	for (struct character c; (c = character_at(text)).point; text += c.size)
		width += width_of(c);
	return width;
}

size_t wm_out_fitted(struct wm_out *out, const char *text, size_t width)
{
	size_t whole = wm_plain_width(text), dots = WM_MIN(width, strlen("..."));

	if (whole <= width) {
		wm_out_plain(out, text);
		return whole;
	}

	size_t head = (width - dots) / 2, tail_from = whole - (width - dots - head);
	size_t at = 0, filled = dots;

	for (struct character c; (c = character_at(text)).point; text += c.size) {
		size_t next = at + width_of(c);

		if (next <= head || at >= tail_from) {
			put_plain(out, text, c);
			filled += next - at;
		} else if (at <= head) {
			wm_out_repeat(out, '.', dots);
		}
		at = next;
	}
	return filled;
}

void wm_out_json(struct wm_out *out, const char *text)
{
	wm_out_char(out, '"');
	for (struct character c; (c = character_at(text)).point; text += c.size) {
		bool ends_script = c.point == '<' && (text[1] == '/' || text[1] == '!');

		if (!is_printable(c.point) || ends_script) {
			wm_out_text(out, "\\u");
			wm_out_hex(out, c.point == INVALID ? 0xfffd : c.point, 4, '0');
			continue;
		}
		if (c.point == '"' || c.point == '\\')
			wm_out_char(out, '\\');
		wm_out_bytes(out, text, c.size);
	}
	wm_out_char(out, '"');
}

void wm_out_csv(struct wm_out *out, const char *text)
{
	char first = text[strspn(text, " ")];
	bool formula = first && strchr("=+-@", first);
	bool quoted = formula || strpbrk(text, ",;\"");

	if (quoted)
		wm_out_text(out, formula ? "\"'" : "\"");
	for (struct character c; (c = character_at(text)).point; text += c.size) {
		if (c.point == '"')
			wm_out_char(out, '"');
		put_plain(out, text, c);
	}
	if (quoted)
		wm_out_char(out, '"');
}

void wm_out_xml(struct wm_out *out, const char *text)
{
	for (struct character c; (c = character_at(text)).point; text += c.size) {
		if (strchr("<>&\"'", *text))
			wm_out_printf(out, "&#%u;", c.point);
		else
			put_plain(out, text, c);
	}
}

void wm_out_folded(struct wm_out *line, const char *name)
{
	size_t start = line->size;

	wm_out_plain(line, name);
	for (size_t i = start; i < line->size; i++)
		if (line->data[i] == ';')
			line->data[i] = ':';
}

void wm_out_shell(struct wm_out *out, const char *text)
{
	const char *quote = !text[0] || strpbrk(text, " \t\n!\"#$&'()*;<>?[\\`{|~") ? "'" : "";

	wm_out_text(out, quote);
	for (; *text; text++) {
		if (*text == '\'')
			wm_out_text(out, "'\\''");
		else
			wm_out_char(out, *text);
	}
	wm_out_text(out, quote);
}

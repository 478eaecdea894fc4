#include "formats/text/lines.h"

#include <errno.h>
#include <iconv.h>

#include "base/strings.h"

/* PowerShell's > writes UTF-16. */
struct wm_bytes wm_text_of_file(struct wm_bytes file, struct wm_out *storage)
{
	if (!wm_text_starts(file, "\xff\xfe") && !wm_text_starts(file, "\xfe\xff"))
		return file;

	size_t left = file.size & ~(size_t)1, room = 2 * left;
	char *from = (char *)file.data, *to = wm_out_claim(storage, room);
	iconv_t converter = iconv_open("UTF-8", "UTF-16");

	if ((intptr_t)converter == -1) {
		storage->error = -errno;
		return (struct wm_bytes){};
	}
	if (to && iconv(converter, &from, &left, &to, &room) == (size_t)-1)
		storage->error = -errno;
	iconv_close(converter);
	return (struct wm_bytes){ (const uint8_t *)storage->data, to ? storage->size - room : 0 };
}

static struct wm_bytes without_last_blanks(struct wm_bytes text)
{
	while (text.size && isblank(text.data[text.size - 1]))
		text.size--;
	return text;
}

/* In steps, so that a file with only CRs is not searched to its end for each line. */
static size_t line_length(struct wm_bytes text)
{
	enum { STEP = 256 };

	for (size_t at = 0; at < text.size; at += STEP) {
		const uint8_t *start = text.data + at;
		size_t size = WM_MIN(text.size - at, (size_t)STEP);
		const uint8_t *feed = memchr(start, '\n', size);
		const uint8_t *end = memchr(start, '\r', feed ? (size_t)(feed - start) : size);

		if (end || feed)
			return (size_t)((end ?: feed) - text.data);
	}
	return text.size;
}

/* A line ends with LF, CRLF or CR. Files that were joined have a byte order mark at each joint. */
bool wm_text_next_line(struct wm_text_lines *lines, struct wm_bytes *line)
{
	if (!lines->rest.size)
		return false;

	size_t length = line_length(lines->rest);
	struct wm_bytes end = wm_text_from(lines->rest, length);

	*line = without_last_blanks(wm_without_bom(wm_text_first(lines->rest, length)));
	lines->rest = wm_text_from(end, wm_text_starts(end, "\r\n") ? 2 : end.size > 0);
	lines->number++;
	return true;
}

struct wm_bytes wm_text_trimmed(struct wm_bytes text)
{
	return without_last_blanks(wm_text_from(text, wm_text_indent(text)));
}

struct wm_bytes wm_text_take_word(struct wm_bytes *text)
{
	struct wm_bytes rest = wm_text_from(*text, wm_text_indent(*text));
	size_t length = 0;

	while (length < rest.size && !isblank(rest.data[length]))
		length++;
	*text = wm_text_from(rest, length);
	return wm_text_first(rest, length);
}

struct wm_bytes wm_text_take_last_word(struct wm_bytes *text)
{
	struct wm_bytes all = without_last_blanks(*text);

	*text = all;
	while (text->size && !isblank(text->data[text->size - 1]))
		text->size--;
	return wm_text_from(all, text->size);
}

struct wm_bytes wm_text_take_until(struct wm_bytes *text, const char *separator)
{
	struct wm_bytes taken = wm_text_first(*text, wm_text_find(*text, separator));

	*text = wm_text_from(*text, WM_MIN(taken.size + strlen(separator), text->size));
	return taken;
}

bool wm_text_drop_end(struct wm_bytes *text, const char *suffix)
{
	bool ends = wm_text_ends(*text, suffix);

	text->size -= ends ? strlen(suffix) : 0;
	return ends;
}

bool wm_text_number(struct wm_bytes text, unsigned base, uint64_t *number)
{
	uint64_t value = 0;

	for (size_t i = 0; i < text.size; i++) {
		unsigned digit = (unsigned)text.data[i] - '0';

		if (digit > 9)
			digit = isxdigit(text.data[i]) ? (text.data[i] | ' ') - 'a' + 10U : base;
		if (digit >= base || __builtin_mul_overflow(value, base, &value) ||
		    __builtin_add_overflow(value, digit, &value))
			return false;
	}
	*number = value;
	return text.size;
}

bool wm_text_split_last(struct wm_bytes text, char separator, struct wm_bytes *before,
			struct wm_bytes *after)
{
	const uint8_t *at = text.size ? memrchr(text.data, separator, text.size) : NULL;

	if (!at)
		return false;
	*before = wm_text_first(text, (size_t)(at - text.data));
	*after = wm_text_from(text, before->size + 1);
	return true;
}

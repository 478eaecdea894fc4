#include "formats/folded/lines.h"

#include <ctype.h>
#include <errno.h>
#include <iconv.h>

#include "base/strings.h"
#include "base/text/units.h"

enum { MAX_WEIGHT_TEXT = 40 };

static struct wm_bytes trimmed(struct wm_bytes text)
{
	while (text.size && isblank(text.data[text.size - 1]))
		text.size--;
	while (text.size && isblank(text.data[0]))
		text = (struct wm_bytes){ text.data + 1, text.size - 1 };
	return text;
}

/* Takes the first length bytes off text, and the separator after them. */
static struct wm_bytes take(struct wm_bytes *text, size_t length)
{
	struct wm_bytes taken = { text->data, length };
	size_t used = WM_MIN(length + 1, text->size);

	*text = (struct wm_bytes){ text->data + used, text->size - used };
	return taken;
}

/* A line ends with LF, CRLF or CR. */
static struct wm_bytes take_line(struct wm_bytes *text)
{
	size_t length = 0;

	while (length < text->size && text->data[length] != '\n' && text->data[length] != '\r')
		length++;

	bool crlf = length + 1 < text->size && memcmp(text->data + length, "\r\n", 2) == 0;

	return (struct wm_bytes){ take(text, length + crlf).data, length };
}

static void parse(struct wm_bytes text, struct wm_folded_line *line)
{
	char weight[MAX_WEIGHT_TEXT + 1] = {};
	size_t start = text.size;

	while (start && !isblank(text.data[start - 1]))
		start--;
	line->kind = WM_LINE_OTHER;
	line->stack = trimmed((struct wm_bytes){ text.data, start });
	if (!start || text.size - start > MAX_WEIGHT_TEXT || memchr(text.data, 0, text.size))
		return;
	memcpy(weight, text.data + start, text.size - start);

	char *rest = weight + strcspn(weight, ".,");
	bool is_whole = !*rest || (*rest == '.' && !rest[1 + strspn(rest + 1, "0")]);
	bool is_number = !rest[strspn(rest, "0123456789.,")];

	*rest = '\0';
	if (is_number && wm_parse_count(weight, &line->weight))
		line->kind = is_whole ? WM_LINE_STACK : WM_LINE_FRACTION;
}

bool wm_folded_next_line(struct wm_folded_lines *lines, struct wm_folded_line *line)
{
	while (lines->rest.size) {
		/* Files that were joined have a byte order mark at each joint. */
		struct wm_bytes text = trimmed(wm_without_bom(take_line(&lines->rest)));

		line->number = ++lines->number;
		if (!text.size)
			continue;
		parse(text, line);
		/* A thread's name may begin with # too. */
		if (text.data[0] != '#' ||
		    (line->kind == WM_LINE_STACK && memchr(text.data, ';', text.size)))
			return true;
	}
	return false;
}

bool wm_folded_next_name(struct wm_bytes *stack, struct wm_bytes *name)
{
	while (stack->size) {
		const uint8_t *end = memchr(stack->data, ';', stack->size);

		*name = trimmed(take(stack, end ? (size_t)(end - stack->data) : stack->size));
		if (name->size)
			return true;
	}
	return false;
}

/* PowerShell's > writes UTF-16. */
struct wm_bytes wm_folded_text(struct wm_bytes file, struct wm_out *storage)
{
	if (file.size < 2 ||
	    (memcmp(file.data, "\xff\xfe", 2) != 0 && memcmp(file.data, "\xfe\xff", 2) != 0))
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

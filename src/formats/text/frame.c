#include "formats/text/frame.h"

/* No code lies lower in a file. */
enum { FIRST_CODE_OFFSET = 0x1000 };

/* A function such as add has only hexadecimal digits too, but is neither padded nor before one. */
static void take_address(struct wm_bytes *text, struct wm_printed_frame *frame)
{
	struct wm_bytes rest = *text, word = wm_text_take_word(&rest);
	bool is_padded = text->size - rest.size >= WM_ADDRESS_COLUMNS;

	rest = wm_text_trimmed(rest);
	frame->has_address = (is_padded || (rest.size && rest.data[0] != '(')) &&
			     wm_text_number(word, 16, &frame->address);
	*text = frame->has_address ? rest : wm_text_trimmed(*text);
}

/* Where the parenthesis opens that ends the text; else the text's size. */
static size_t last_group(struct wm_bytes text)
{
	size_t depth = 0;

	for (size_t at = wm_text_ends(text, ")") ? text.size : 0; at-- > 0;) {
		depth += text.data[at] == ')';
		if (text.data[at] == '(' && --depth == 0)
			return at;
	}
	return text.size;
}

/* A function's own name may end with its parameters, as in "operator() (int, char*)". */
static void take_object(struct wm_bytes *text, struct wm_printed_frame *frame)
{
	size_t open = last_group(*text);

	if (open == text->size || (open && !isblank(text->data[open - 1])))
		return;

	struct wm_bytes inside = { text->data + open + 1, text->size - open - 2 };
	bool is_path = wm_text_starts(inside, "/") || wm_text_starts(inside, "[");

	if (!is_path && (wm_text_has(inside, " ") || wm_text_has(inside, "::")))
		return;
	frame->inlined = wm_text_is(inside, "inlined");
	frame->object = wm_text_first(inside, frame->inlined ? 0 : inside.size);
	*text = wm_text_trimmed(wm_text_first(*text, open));
}

/* waymark calls a function without a name FILE+0xSTART. */
static bool is_nameless(struct wm_bytes name, uint64_t offset, struct wm_bytes object)
{
	struct wm_bytes directory, file;

	return offset >= FIRST_CODE_OFFSET && wm_text_split_last(object, '/', &directory, &file) &&
	       file.size == name.size && memcmp(file.data, name.data, name.size) == 0;
}

static void take_offset(struct wm_bytes *text, struct wm_printed_frame *frame)
{
	struct wm_bytes name, digits;
	uint64_t offset;

	if (!wm_text_split_last(*text, '+', &name, &digits) || !name.size)
		return;

	bool is_hex = wm_text_starts(digits, "0x");

	if (wm_text_number(wm_text_from(digits, is_hex ? 2 : 0), is_hex ? 16 : 10, &offset) &&
	    !is_nameless(name, offset, frame->object)) {
		frame->offset = offset;
		*text = name;
	}
}

struct wm_printed_frame wm_printed_frame_parse(struct wm_bytes text)
{
	struct wm_printed_frame frame = {};

	take_address(&text, &frame);
	take_object(&text, &frame);
	take_offset(&text, &frame);
	/* As in recordings, a name has no version: memcpy@@GLIBC_2.14 is memcpy. */
	frame.function = wm_text_first(text, wm_text_find(text, "@@GLIBC"));
	return frame;
}

bool wm_object_is_kernel(struct wm_bytes object)
{
	return wm_text_starts(object, "[kernel.") || wm_text_has(object, "/vmlinux") ||
	       wm_text_ends(object, ".ko") || wm_text_has(object, ".ko.");
}

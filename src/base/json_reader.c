#include "base/json_reader.h"

#include <ctype.h>

enum {
	HIGH_SURROGATES = 0xd800,
	LOW_SURROGATES = 0xdc00,
	SURROGATES = 0x400, /* of each kind */
	REPLACEMENT = 0xfffd,
};

struct wm_json_reader wm_json_reader_over(struct wm_bytes text)
{
	return (struct wm_json_reader){ wm_cursor_over(text.data, text.size, false), text.size,
					WM_OUT_MEMORY };
}

void wm_json_reader_free(struct wm_json_reader *json)
{
	wm_out_free(&json->text);
}

void wm_json_fail(struct wm_json_reader *json, const char *problem)
{
	if (!json->problem) {
		json->problem = problem;
		json->problem_at = json->size - json->cur.left;
	}
	wm_cursor_fail(&json->cur);
}

void wm_json_exhausted(struct wm_json_reader *json)
{
	json->exhausted = true;
	wm_json_fail(json, "memory ran out");
}

static void fail_syntax(struct wm_json_reader *json, const char *problem)
{
	wm_json_fail(json, json->cur.left ? problem : "it ends too soon");
}

static uint8_t next_byte(const struct wm_json_reader *json)
{
	return json->cur.left ? json->cur.at[0] : 0;
}

static bool is_one_of(uint8_t byte, const char *set)
{
	return byte && strchr(set, byte);
}

char wm_json_peek(struct wm_json_reader *json)
{
	while (next_byte(json) <= ' ' && is_one_of(next_byte(json), " \t\r\n"))
		wm_cursor_u8(&json->cur);
	return (char)next_byte(json);
}

static bool accept(struct wm_json_reader *json, char wanted)
{
	return wm_json_peek(json) == wanted && wm_cursor_u8(&json->cur);
}

static bool expect(struct wm_json_reader *json, char wanted, const char *problem)
{
	if (!accept(json, wanted))
		fail_syntax(json, problem);
	return !json->problem;
}

void wm_json_enter(struct wm_json_reader *json, char bracket)
{
	expect(json, bracket, bracket == '{' ? "expected an object" : "expected an array");
	json->at_first = true;
}

static bool goes_on(struct wm_json_reader *json, char closing)
{
	bool at_first = json->at_first;

	json->at_first = false;
	if (json->problem || accept(json, closing))
		return false;
	return at_first || expect(json, ',', "expected a comma");
}

bool wm_json_next_element(struct wm_json_reader *json)
{
	return goes_on(json, ']');
}

const char *wm_json_next_key(struct wm_json_reader *json)
{
	if (!goes_on(json, '}'))
		return NULL;

	const char *key = wm_json_text(json);

	return expect(json, ':', "expected a colon") ? key : NULL;
}

/* The four digits of a \u; UINT32_MAX if they are not there. */
static uint32_t take_unit(struct wm_cursor *cur)
{
	char digits[5] = {};

	wm_cursor_copy(cur, digits, 4);
	return strspn(digits, "0123456789abcdefABCDEF") == 4 ? (uint32_t)strtoul(digits, NULL, 16)
							     : UINT32_MAX;
}

static uint32_t take_code_point(struct wm_json_reader *json)
{
	uint32_t unit = take_unit(&json->cur);
	struct wm_cursor ahead = json->cur;

	if (unit == UINT32_MAX)
		fail_syntax(json, "a string has a bad escape");
	if (unit - HIGH_SURROGATES < SURROGATES && wm_cursor_u8(&ahead) == '\\' &&
	    wm_cursor_u8(&ahead) == 'u') {
		uint32_t low = take_unit(&ahead) - LOW_SURROGATES;

		if (low < SURROGATES) {
			json->cur = ahead;
			return 0x10000 + (unit - HIGH_SURROGATES) * SURROGATES + low;
		}
	}
	return !unit || json->problem || unit - HIGH_SURROGATES < 2 * SURROGATES ? REPLACEMENT
										 : unit;
}

static void put_utf8(struct wm_out *out, uint32_t point)
{
	static const uint8_t leads[] = { 0, 0xc0, 0xe0, 0xf0 };
	unsigned more = (point >= 0x80) + (point >= 0x800) + (point >= 0x10000);

	wm_out_char(out, (char)(leads[more] | point >> 6 * more));
	while (more--)
		wm_out_char(out, (char)(0x80 | (point >> 6 * more & 0x3f)));
}

static void take_escape(struct wm_json_reader *json)
{
	static const char letters[] = "\"\\/bfnrt", meanings[] = "\"\\/\b\f\n\r\t";
	uint8_t letter = wm_cursor_u8(&json->cur);

	if (letter == 'u')
		put_utf8(&json->text, take_code_point(json));
	else if (is_one_of(letter, letters))
		wm_out_char(&json->text, meanings[strchr(letters, letter) - letters]);
	else
		fail_syntax(json, "a string has a bad escape");
}

const char *wm_json_text(struct wm_json_reader *json)
{
	json->text.size = 0;
	expect(json, '"', "expected a string");
	for (uint8_t byte; !json->problem && (byte = wm_cursor_u8(&json->cur)) != '"';) {
		if (!byte)
			fail_syntax(json, "a string holds a NUL");
		else if (byte == '\\')
			take_escape(json);
		else
			wm_out_char(&json->text, (char)byte);
	}

	const char *text = wm_out_string(&json->text);

	if (json->text.error)
		wm_json_exhausted(json);
	return json->problem ? "" : text;
}

uint64_t wm_json_integer(struct wm_json_reader *json)
{
	bool negative = accept(json, '-'), overflows = false;
	uint64_t value = 0;

	if (!isdigit(next_byte(json)))
		fail_syntax(json, "expected a whole number");
	while (isdigit(next_byte(json))) {
		overflows |= __builtin_mul_overflow(value, 10, &value);
		overflows |= __builtin_add_overflow(value, wm_cursor_u8(&json->cur) - '0', &value);
	}
	if (is_one_of(next_byte(json), ".eE"))
		wm_json_fail(json, "expected a whole number");
	if (overflows || (negative && value > (uint64_t)INT64_MAX + 1))
		wm_json_fail(json, "a number needs more than 64 bits");
	if (json->problem)
		return 0;
	return negative ? -value : value;
}

/* A number, true, false or null, whose spelling does not matter to one who skips it. */
static void skip_word(struct wm_json_reader *json)
{
	size_t left = json->cur.left;

	while (isalnum(next_byte(json)) || is_one_of(next_byte(json), "+-."))
		wm_cursor_u8(&json->cur);
	if (json->cur.left == left)
		fail_syntax(json, "expected a value");
}

void wm_json_skip(struct wm_json_reader *json)
{
	char open[WM_JSON_MAX_DEPTH];
	size_t depth = 0;

	do {
		char first = wm_json_peek(json);

		if (first == '"')
			wm_json_text(json);
		else if (first != '{' && first != '[')
			skip_word(json);
		else if (depth == WM_JSON_MAX_DEPTH)
			wm_json_fail(json, "it is nested too deeply");
		else
			wm_json_enter(json, open[depth++] = first);
		while (depth && !(open[depth - 1] == '{' ? wm_json_next_key(json) != NULL
							 : wm_json_next_element(json)))
			depth--;
	} while (depth);
}

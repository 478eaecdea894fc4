#include "language/v8/heap.h"

enum { DEEPEST_STRING = 64, MOST_PIECES = 1024 };
/* Bits of a string's type, and the fields of the forms. */
enum { FORM = 7, IS_ONE_BYTE = 8, IS_UNCACHED = 16 };
enum { SEQUENTIAL = 0, JOINED = 1, EXTERNAL = 2, SLICED = 3, THIN = 5 };
enum { STRING_LENGTH = 12, FIRST = 16, SECOND = 24 };

int32_t wm_v8_type(struct wm_v8_heap heap, uint64_t object)
{
	uint64_t map = wm_v8_field(heap, object, 0);

	return wm_v8_is_object(map) ? (uint16_t)wm_v8_field(heap, map, heap.layout->map_type) : -1;
}

uint64_t wm_v8_item(struct wm_v8_heap heap, uint64_t array, int64_t index)
{
	return index >= 0 && index < wm_v8_integer(wm_v8_field(heap, array, WM_V8_LENGTH))
		       ? wm_v8_field(heap, array, WM_V8_ITEMS + 8 * index)
		       : 0;
}

static int32_t string_type(struct wm_v8_heap heap, uint64_t string)
{
	int32_t type = wm_v8_type(heap, string);

	return type < heap.layout->first_other_type ? type : -1;
}

uint32_t wm_v8_string_length(struct wm_v8_heap heap, uint64_t string)
{
	return string_type(heap, string) < 0 ? 0
					     : (uint32_t)wm_v8_field(heap, string, STRING_LENGTH);
}

/* Of a string that is not joined. Its address is 0 if it cannot be had. */
static struct wm_v8_piece piece_of(struct wm_v8_heap heap, uint64_t string)
{
	struct wm_v8_piece piece = { .count = wm_v8_string_length(heap, string) };
	int32_t type = string_type(heap, string);
	uint64_t skipped = 0;

	for (int i = 0; i < 2 && type >= 0 && ((type & FORM) == SLICED || (type & FORM) == THIN);
	     i++) {
		if ((type & FORM) == SLICED)
			skipped = (uint32_t)wm_v8_integer(wm_v8_field(heap, string, SECOND));
		string = wm_v8_field(heap, string, FIRST);
		type = string_type(heap, string);
	}
	piece.width = type & IS_ONE_BYTE ? 1 : 2;
	if (type >= 0 && (type & FORM) == SEQUENTIAL)
		piece.address = string - 1 + FIRST + skipped * piece.width;
	else if (type >= 0 && (type & FORM) == EXTERNAL && !(type & IS_UNCACHED))
		piece.address = wm_v8_field(heap, string, SECOND) + skipped * piece.width;
	return piece;
}

bool wm_v8_visit_string(struct wm_v8_heap heap, uint64_t string,
			bool (*visit)(struct wm_memory *memory, struct wm_v8_piece piece,
				      void *context),
			void *context)
{
	uint64_t pending[DEEPEST_STRING] = { string };
	size_t count = 1;

	for (int i = 0; i < MOST_PIECES && count && count < DEEPEST_STRING; i++) {
		string = pending[--count];

		int32_t type = string_type(heap, string);

		if (type >= 0 && (type & FORM) == JOINED) {
			pending[count++] = wm_v8_field(heap, string, SECOND);
			pending[count++] = wm_v8_field(heap, string, FIRST);
			continue;
		}

		struct wm_v8_piece piece = piece_of(heap, string);

		if (!piece.address || !visit(heap.memory, piece, context))
			return false;
	}
	return !count;
}

static bool append(struct wm_memory *memory, struct wm_v8_piece piece, void *text)
{
	size_t length = strlen(text);

	return wm_memory_characters(memory, piece.address, piece.count, piece.width,
				    (char *)text + length, WM_LONGEST_VM_NAME - length);
}

bool wm_v8_string(struct wm_v8_heap heap, uint64_t string, char *text)
{
	text[0] = '\0';
	if (!wm_v8_visit_string(heap, string, append, text))
		text[0] = '\0';
	return text[0];
}

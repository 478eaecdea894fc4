#include "language/python/objects.h"

enum { WORD = 8, LONGEST_KEY = 32, MOST_ATTRIBUTES = 256 };

/* These count from the end of an object's header. */
enum { TYPE_NAME = 8, TYPE_SIZE = 16, TYPE_DICT_OFFSET = 272 };
enum { STRING_LENGTH = 0, STRING_STATE = 16, DICT_KEYS = 16, DICT_VALUES = 24 };

static uint64_t type_of(struct wm_python_heap heap, uint64_t object)
{
	return wm_memory_word(heap.memory, object + heap.version->header - WORD);
}

/* An allocator keeps a pointer, or none, where a live object has its count. */
static bool has_references(struct wm_python_heap heap, uint64_t object)
{
	enum { LOCAL_COUNT = 12, SHARED_COUNT = 16, SHARED_FLAG_BITS = 2 };
	uint64_t count = wm_memory_word(heap.memory, object);

	if (!heap.version->is_free_threaded)
		return (uint32_t)count && !(uint16_t)(count >> 32);
	return wm_memory_int(heap.memory, object + LOCAL_COUNT) ||
	       wm_memory_word(heap.memory, object + SHARED_COUNT) >> SHARED_FLAG_BITS;
}

bool wm_python_is(struct wm_python_heap heap, uint64_t object, const char *type)
{
	uint64_t fields = type_of(heap, object) + heap.version->header;
	char name[LONGEST_KEY];

	return wm_memory_text(heap.memory, wm_memory_word(heap.memory, fields + TYPE_NAME), name,
			      sizeof(name)) &&
	       strcmp(name, type) == 0 && has_references(heap, object);
}

bool wm_python_string(struct wm_python_heap heap, uint64_t string, char *text, size_t size)
{
	enum { WIDTH = 7, IS_COMPACT = 8, IS_ASCII = 16 };
	const struct wm_python_version *version = heap.version;
	uint64_t fields = string + version->header;
	uint32_t state = (uint32_t)wm_memory_int(heap.memory, fields + STRING_STATE) >>
			 (version->is_free_threaded && version->minor >= 14 ? 8 : 2);
	uint64_t characters = string + version->string_size;
	size_t width = state & WIDTH;

	if (!(state & IS_ASCII))
		characters += version->minor >= 12 ? 2 * WORD : 3 * WORD;
	return wm_python_is(heap, string, "str") && state & IS_COMPACT &&
	       (width == 1 || width == 2 || width == 4) &&
	       wm_memory_characters(heap.memory, characters,
				    wm_memory_word(heap.memory, fields + STRING_LENGTH), width,
				    text, size);
}

struct entries {
	uint64_t first_key; /* a value follows each key */
	uint64_t count;
	uint64_t stride;
};

static struct entries entries_of(struct wm_python_heap heap, uint64_t keys)
{
	enum { OLD_SIZE = 8, OLD_COUNT = 32, OLD_INDICES = 40 };
	enum { LOG_OF_INDEX_SIZE = 9, KIND = 10, COUNT = 24, INDICES = 32 };
	struct wm_memory *memory = heap.memory;

	if (heap.version->minor < 11) {
		uint64_t size = wm_memory_word(memory, keys + OLD_SIZE);

		return (struct entries){ keys + OLD_INDICES + size * (size > UINT8_MAX ? 2 : 1) +
						 WORD,
					 wm_memory_word(memory, keys + OLD_COUNT), 3 * WORD };
	}

	uint64_t hash_size = wm_memory_byte(memory, keys + KIND) ? 0 : WORD;
	uint64_t index_size = WM_BIT(wm_memory_byte(memory, keys + LOG_OF_INDEX_SIZE) % 64);

	return (struct entries){ keys + INDICES + index_size + hash_size,
				 wm_memory_word(memory, keys + COUNT), 2 * WORD + hash_size };
}

/* values is 0 if they lie beside their keys. */
static uint64_t look_up(struct wm_python_heap heap, uint64_t keys, uint64_t values,
			const char *name)
{
	struct entries entries = entries_of(heap, keys);
	uint64_t first_value = values + (heap.version->minor >= 13 ? WORD : 0);
	char text[LONGEST_KEY];

	for (uint64_t i = 0; i < WM_MIN(entries.count, (uint64_t)MOST_ATTRIBUTES); i++) {
		uint64_t key = entries.first_key + i * entries.stride;

		if (wm_python_string(heap, wm_memory_word(heap.memory, key), text, sizeof(text)) &&
		    strcmp(text, name) == 0)
			return wm_memory_word(heap.memory,
					      values ? first_value + i * WORD : key + WORD);
	}
	return 0;
}

/* From 3.11, an instance has only values until something asks for its dictionary. */
uint64_t wm_python_attribute(struct wm_python_heap heap, uint64_t object, const char *name)
{
	const struct wm_python_version *version = heap.version;
	struct wm_memory *memory = heap.memory;
	uint64_t type = type_of(heap, object), fields = type + version->header;
	uint64_t dict_offset = version->minor < 11
				       ? wm_memory_word(memory, fields + TYPE_DICT_OFFSET)
			       : version->is_free_threaded ? -(uint64_t)WORD
							   : -3 * (uint64_t)WORD;
	uint64_t dict = wm_memory_word(memory, object + dict_offset);

	if (wm_python_is(heap, dict, "dict"))
		return look_up(heap, wm_memory_word(memory, dict + version->header + DICT_KEYS),
			       wm_memory_word(memory, dict + version->header + DICT_VALUES), name);
	if (version->minor < 11)
		return 0;

	uint64_t values = version->minor == 11 ? wm_memory_word(memory, object - 4 * WORD)
			  : version->minor == 12
				  ? dict + 1
				  : object + wm_memory_word(memory, fields + TYPE_SIZE);

	return look_up(heap, wm_memory_word(memory, type + version->type_keys), values, name);
}

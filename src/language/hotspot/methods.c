#include "language/hotspot/methods.h"

#include <stdio.h>

enum { HAS_LINES = 1, MOST_LINES = 1 << 16 };

/* Up to five bytes, of which all but the last are high. From 20, none is 0. */
uint32_t wm_hotspot_take_number(struct wm_jvm jvm, uint64_t *at)
{
	enum { LONGEST = 5, FIRST_HIGH = 192, BITS = 6 };
	uint32_t excess = jvm.layout->version >= 20, number = 0, byte = FIRST_HIGH;

	for (unsigned i = 0; i < LONGEST && byte >= FIRST_HIGH; i++) {
		byte = wm_memory_byte(jvm.memory, (*at)++);
		number += (byte ? byte - excess : 0) << BITS * i;
	}
	return number;
}

static uint32_t take_change(struct wm_jvm jvm, uint64_t *at)
{
	uint32_t number = wm_hotspot_take_number(jvm, at);

	return number >> 1 ^ -(number & 1);
}

static uint16_t short_at(struct wm_jvm jvm, uint64_t address)
{
	return (uint16_t)wm_memory_number(jvm.memory, address, sizeof(uint16_t));
}

static uint64_t constant_part(struct wm_jvm jvm, uint64_t method)
{
	return wm_memory_word(jvm.memory, method + jvm.layout->method_constant);
}

uint64_t wm_hotspot_first_bytecode(struct wm_jvm jvm, uint64_t method)
{
	return constant_part(jvm, method) + jvm.layout->constant_size;
}

int32_t wm_hotspot_bytecode_index(struct wm_jvm jvm, uint64_t method, uint64_t address)
{
	uint64_t constant = constant_part(jvm, method);
	uint64_t index = address - wm_hotspot_first_bytecode(jvm, method);
	uint16_t size = short_at(jvm, constant + jvm.layout->constant_code_size);

	return index < size ? (int32_t)index : size || !constant ? -1 : WM_NO_BYTECODE;
}

/* The table follows the bytecode. Its entries are changes, and need not be in order. */
static uint32_t line_of(struct wm_jvm jvm, uint64_t constant, int32_t index)
{
	enum { LONG_ENTRY = 0xff };
	const struct wm_hotspot_layout *layout = jvm.layout;
	uint64_t at = constant + layout->constant_size +
		      short_at(jvm, constant + layout->constant_code_size);
	uint32_t start = 0, line = 0, best_start = 0, best_line = 0;
	uint8_t byte;

	if (index == WM_NO_BYTECODE ||
	    !(wm_memory_byte(jvm.memory, constant + layout->constant_flags) & HAS_LINES))
		return 0;
	for (int i = 0; i < MOST_LINES && (byte = wm_memory_byte(jvm.memory, at++)); i++) {
		start += byte == LONG_ENTRY ? take_change(jvm, &at) : byte / 8;
		line += byte == LONG_ENTRY ? take_change(jvm, &at) : byte % 8;
		if (start <= (uint32_t)WM_MAX(index, 0) && start >= best_start) {
			best_start = start;
			best_line = line;
		}
	}
	return best_line;
}

static bool read_symbol(struct wm_jvm jvm, uint64_t symbol, char *text)
{
	size_t length =
		WM_MIN(short_at(jvm, symbol + jvm.layout->symbol_length), WM_LONGEST_VM_NAME - 1);

	text[length] = '\0';
	return wm_memory_read(jvm.memory, symbol + jvm.layout->symbol_text, text, length) &&
	       length && strlen(text) == length;
}

struct symbols {
	uint64_t class, method, file;
};

/* An entry of a pool that is still being filled in has its lowest bit set. */
static uint64_t pool_entry(struct wm_jvm jvm, uint64_t pool, uint64_t index_at)
{
	uint64_t index = short_at(jvm, index_at);

	return index ? wm_memory_word(jvm.memory, pool + jvm.layout->pool_size + 8 * index) &
			       ~UINT64_C(1)
		     : 0;
}

static struct symbols symbols_of(struct wm_jvm jvm, uint64_t constant)
{
	const struct wm_hotspot_layout *layout = jvm.layout;
	uint64_t pool = wm_memory_word(jvm.memory, constant + layout->constant_pool);
	uint64_t class = wm_memory_word(jvm.memory, pool + layout->pool_class);

	return (struct symbols){ wm_memory_word(jvm.memory, class + layout->class_name),
				 pool_entry(jvm, pool, constant + layout->constant_name),
				 pool_entry(jvm, pool, pool + layout->pool_source_file) };
}

uint64_t wm_hotspot_method_identity(struct wm_jvm jvm, uint64_t method)
{
	struct symbols symbols = symbols_of(jvm, constant_part(jvm, method));

	return wm_hash_mix(wm_hash_mix(0, symbols.class), symbols.method);
}

uint32_t wm_hotspot_name_method(struct wm_jvm jvm, uint64_t method, int32_t index, uint32_t caller)
{
	uint64_t constant = constant_part(jvm, method);
	struct symbols symbols = symbols_of(jvm, constant);
	char class[WM_LONGEST_VM_NAME], name[WM_LONGEST_VM_NAME], file[WM_LONGEST_VM_NAME];
	char function[2 * WM_LONGEST_VM_NAME], path[2 * WM_LONGEST_VM_NAME] = "";

	if (!read_symbol(jvm, symbols.class, class) || !read_symbol(jvm, symbols.method, name))
		return 0;

	const char *slash = strrchr(class, '/');
	char *address = strstr(class, "+0x");

	/* A source file lies in the directory of its package. */
	if (read_symbol(jvm, symbols.file, file))
		snprintf(path, sizeof(path), "%.*s%s", slash ? (int)(slash + 1 - class) : 0, class,
			 file);
	/* A hidden class, such as a lambda's, is named after its address, which differs from run to
	 * run. */
	if (address)
		*address = '\0';
	for (char *at = class; (at = strchr(at, '/'));)
		*at = '.';
	snprintf(function, sizeof(function), "%s.%s", class, name);
	return wm_language_frames_add(
		jvm.frames,
		(struct wm_source_frame){ function, path, line_of(jvm, constant, index) }, caller);
}

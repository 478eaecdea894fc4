#include "perfdata/layout/simpleperf.h"

#include <errno.h>

#define KERNEL_PATH "[kernel.kallsyms]"

/* The numbers of the fields in simpleperf's record_file.proto, and protobuf's wire types. */
enum { FILE_PATH = 1, FILE_KIND, FILE_ADDRESS, FILE_SYMBOL, FILE_DEX, FILE_ELF, FILE_MODULE };
enum { SYMBOL_ADDRESS = 1, SYMBOL_SIZE, SYMBOL_NAME };
enum { WIRE_VARINT, WIRE_BYTES = 2, WIRE_BITS = 3 };

void wm_stored_symbols_free(struct wm_stored_symbols *stored)
{
	wm_vec_each(file, &stored->files)
		wm_vec_free(&file->symbols);
	wm_vec_free(&stored->files);
	wm_arena_free(&stored->arena);
}

static struct wm_stored_file *add_file(struct wm_stored_symbols *stored, const char *path)
{
	struct wm_stored_file file = { path, .code_offset = WM_STORED_NO_OFFSET };

	return wm_vec_push(&stored->files, file) ? wm_vec_last(&stored->files) : NULL;
}

static int decode_plain(struct wm_stored_file *file, struct wm_cursor *cur)
{
	file->path = wm_cursor_string(cur);
	file->kind = wm_cursor_u32(cur);
	file->code_address = wm_cursor_u64(cur);
	for (uint32_t left = wm_cursor_u32(cur); left > 0 && !cur->overrun; left--) {
		struct wm_stored_symbol symbol = { .address = wm_cursor_u64(cur) };

		symbol.size = wm_cursor_u32(cur);
		symbol.name = wm_cursor_string(cur);
		if (!wm_vec_push(&file->symbols, symbol))
			return -ENOMEM;
	}
	if (cur->left && (file->kind == WM_STORED_ELF || file->kind == WM_STORED_MODULE))
		file->code_offset = wm_cursor_u64(cur);
	return 0;
}

struct field {
	uint64_t number;
	uint64_t value;
	struct wm_cursor bytes;
};

static bool next_field(struct wm_cursor *cur, struct field *field)
{
	if (!cur->left)
		return false;

	uint64_t tag = wm_cursor_varint(cur), wire = tag & ((1 << WIRE_BITS) - 1);

	*field = (struct field){ tag >> WIRE_BITS, wm_cursor_varint(cur) };
	if (wire == WIRE_BYTES)
		field->bytes = wm_cursor_part(cur, field->value);
	else if (wire != WIRE_VARINT)
		wm_cursor_fail(cur);
	return !cur->overrun;
}

static int decode_protobuf_symbol(struct wm_stored_file *file, struct wm_cursor *cur,
				  struct wm_arena *arena)
{
	struct wm_stored_symbol symbol = { .name = "" };

	for (struct field field; symbol.name && next_field(cur, &field);) {
		if (field.number == SYMBOL_ADDRESS)
			symbol.address = field.value;
		else if (field.number == SYMBOL_SIZE)
			symbol.size = field.value;
		else if (field.number == SYMBOL_NAME)
			symbol.name = wm_arena_copy(arena, field.bytes.at, field.bytes.left);
	}
	return symbol.name && wm_vec_push(&file->symbols, symbol) ? 0 : -ENOMEM;
}

static int decode_protobuf(struct wm_stored_file *file, struct wm_cursor *cur,
			   struct wm_arena *arena)
{
	const char *path = "";
	int rc = 0;

	for (struct field field, inner; rc == 0 && path && next_field(cur, &field);) {
		if (field.number == FILE_PATH)
			path = wm_arena_copy(arena, field.bytes.at, field.bytes.left);
		else if (field.number == FILE_KIND)
			file->kind = (uint32_t)field.value;
		else if (field.number == FILE_ADDRESS)
			file->code_address = field.value;
		else if (field.number == FILE_SYMBOL)
			rc = decode_protobuf_symbol(file, &field.bytes, arena);
		else if (field.number == FILE_ELF || field.number == FILE_MODULE)
			file->code_offset = next_field(&field.bytes, &inner) ? inner.value : 0;
	}
	if (!path)
		return -ENOMEM;
	file->path = path;
	return rc;
}

static int by_address(const void *a, const void *b)
{
	const struct wm_stored_symbol *left = a, *right = b;

	return left->address != right->address ? WM_COMPARE(left->address, right->address)
					       : strcmp(right->name, left->name);
}

static int by_path(const void *a, const void *b)
{
	const struct wm_stored_file *left = a, *right = b;

	return strcmp(left->path, right->path);
}

int wm_stored_symbols_decode(struct wm_stored_symbols *stored, struct wm_cursor *cur,
			     bool is_protobuf)
{
	int rc = 0;

	while (rc == 0 && cur->left) {
		struct wm_cursor part = wm_cursor_part(cur, wm_cursor_u32(cur));
		struct wm_stored_file *file = add_file(stored, "");

		if (!file)
			return -ENOMEM;
		rc = is_protobuf ? decode_protobuf(file, &part, &stored->arena)
				 : decode_plain(file, &part);
		if (rc == 0 && (part.overrun || !file->path[0])) {
			file->symbols.count = 0;
			rc = -EBADMSG;
		}
		wm_vec_sort(&file->symbols, by_address);
	}
	wm_vec_sort(&stored->files, by_path);
	return rc;
}

int wm_stored_symbols_add_kallsyms(struct wm_stored_symbols *stored, struct wm_bytes text)
{
	if (wm_stored_file_at(stored, KERNEL_PATH))
		return 0;

	char *rest = wm_arena_copy(&stored->arena, text.data, text.size);
	struct wm_stored_file *file = rest ? add_file(stored, KERNEL_PATH) : NULL;
	int rc = file ? 0 : -ENOMEM;

	/* Each line is "ADDRESS TYPE NAME", and perhaps a module after a tab. */
	for (char *line; rc == 0 && (line = strsep(&rest, "\n"));) {
		struct wm_stored_symbol symbol = { .address = strtoull(line, &line, 16) };

		if (!symbol.address || strlen(line) <= strlen(" T ") || !strchr("TtWw", line[1]))
			continue;
		line += strlen(" T ");
		symbol.name = strsep(&line, " \t");
		rc = wm_vec_push(&file->symbols, symbol) ? 0 : -ENOMEM;
	}
	if (file)
		wm_vec_sort(&file->symbols, by_address);
	wm_vec_sort(&stored->files, by_path);
	return rc;
}

const struct wm_stored_file *wm_stored_file_at(const struct wm_stored_symbols *stored,
					       const char *path)
{
	struct wm_stored_file key = { path };

	if (!stored->files.count)
		return NULL;
	return bsearch(&key, stored->files.items, stored->files.count, sizeof(key), by_path);
}

const struct wm_stored_symbol *wm_stored_symbol_at(const struct wm_stored_file *file,
						   uint64_t address)
{
	size_t below = wm_vec_count_up_to(&file->symbols, address, address);
	const struct wm_stored_symbol *symbol = below ? &file->symbols.items[below - 1] : NULL;

	if (!symbol || !symbol->name[0])
		return NULL;
	if (symbol->size ? address - symbol->address < symbol->size : below < file->symbols.count)
		return symbol;
	return NULL;
}

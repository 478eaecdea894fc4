#include "language/v8/functions.h"

#include <ctype.h>
#include <stdio.h>

enum { LONGEST_SOURCE = 128 << 20, MOST_LINES = 16 << 20, COST_OF_A_SCRIPT = 64 };
enum { SCRIPT_FIRST_LINE = 24, SCRIPT_ID = 64, WORD = 8 };

void wm_v8_namer_free(struct wm_v8_namer *namer)
{
	wm_vec_each(script, &namer->scripts)
		wm_vec_free(&script->line_ends);
	wm_table_free(&namer->scripts);
	namer->lines = 0;
}

struct scan {
	wm_u32_vec *line_ends;
	uint32_t position;
};

static bool find_line_ends(struct wm_memory *memory, struct wm_v8_piece piece, void *context)
{
	struct scan *scan = context;
	uint8_t bytes[4096];

	if (piece.count > LONGEST_SOURCE - scan->position)
		return false;
	for (size_t done = 0, size = (size_t)piece.count * piece.width; done < size;
	     done += sizeof(bytes)) {
		size_t part = WM_MIN(size - done, sizeof(bytes));

		if (!wm_memory_read(memory, piece.address + done, bytes, part) ||
		    scan->line_ends->count > MOST_LINES)
			return false;
		for (size_t at = 0; at < part; at += piece.width, scan->position++)
			if (bytes[at] == '\n' && (piece.width == 1 || !bytes[at + 1]) &&
			    !wm_vec_push(scan->line_ends, scan->position))
				return false;
	}
	return true;
}

/* V8 counts lines only when it needs them itself. NULL if the source cannot be read. */
static const wm_u32_vec *line_ends_of(struct wm_v8_namer *namer, uint64_t script, const char *name)
{
	struct wm_v8_heap heap = namer->heap;
	uint64_t source = wm_v8_field(heap, script, heap.layout->script_source);
	struct wm_v8_script_key key = { wm_v8_integer(wm_v8_field(heap, script, SCRIPT_ID)),
					wm_v8_string_length(heap, source),
					wm_hash(name, strlen(name)) };

	if (namer->lines > MOST_LINES)
		wm_v8_namer_free(namer);

	size_t known = namer->scripts.count;
	struct wm_v8_script *entry = key.length ? wm_table_put(&namer->scripts, &key) : NULL;

	if (namer->scripts.count > known && entry) {
		entry->is_read = wm_v8_visit_string(heap, source, find_line_ends,
						    &(struct scan){ &entry->line_ends });
		namer->lines += entry->line_ends.count + COST_OF_A_SCRIPT;
	}
	return entry && entry->is_read ? &entry->line_ends : NULL;
}

static uint32_t line_at(struct wm_v8_namer *namer, uint64_t script, const char *name,
			int32_t position)
{
	const wm_u32_vec *ends = position < 0 ? NULL : line_ends_of(namer, script, name);
	size_t low = 0;

	if (!ends)
		return 0;
	for (size_t high = ends->count; low < high;) {
		size_t middle = low + (high - low) / 2;

		if (ends->items[middle] < (uint32_t)position)
			low = middle + 1;
		else
			high = middle;
	}
	return (uint32_t)low + 1 +
	       (uint32_t)wm_v8_integer(wm_v8_field(namer->heap, script, SCRIPT_FIRST_LINE));
}

/* Gives its start. A ScopeInfo has its variables, and then the fields that its flags name. */
static int32_t read_scope(struct wm_v8_heap heap, uint64_t scope, char *name)
{
	enum { FLAGS = 8, VARIABLES = 24, EARLY_START = 32, MOST_LISTED = 75 };
	enum { HAS_NAME = 3 << 12, HAS_INFERRED_NAME = 1 << 14 };
	uint64_t word = wm_v8_field(heap, scope, FLAGS);
	uint32_t flags = (uint32_t)word ?: (uint32_t)wm_v8_integer(word);
	int64_t count = wm_v8_integer(wm_v8_field(heap, scope, VARIABLES));
	int64_t first = WORD + WORD * (int64_t)heap.layout->scope_variables;
	int64_t at = first + WORD * (count + (count < MOST_LISTED ? count : 1));

	if (flags & HAS_NAME) {
		wm_v8_string(heap, wm_v8_field(heap, scope, at), name);
		at += 2 * (int64_t)WORD;
	}
	if (flags & HAS_INFERRED_NAME) {
		if (!name[0])
			wm_v8_string(heap, wm_v8_field(heap, scope, at), name);
		at += WORD;
	}
	return wm_v8_integer(wm_v8_field(heap, scope, first > EARLY_START ? EARLY_START : at));
}

/* An ES module is named by a URL. */
static void turn_into_path(char *name)
{
	static const char scheme[] = "file://";
	char *to = name;

	if (!wm_starts_with(name, scheme))
		return;
	for (const char *from = name + strlen(scheme); *from; from++, to++) {
		*to = *from;
		if (*from == '%' && isxdigit((uint8_t)from[1]) && isxdigit((uint8_t)from[2])) {
			*to = (char)strtoul((char[]){ from[1], from[2], '\0' }, NULL, 16);
			from += 2;
		}
	}
	*to = '\0';
}

uint32_t wm_v8_name_function(struct wm_v8_namer *namer, uint64_t shared, int32_t position,
			     uint32_t caller)
{
	struct wm_v8_heap heap = namer->heap;
	const struct wm_v8_layout *layout = heap.layout;
	uint64_t scope = wm_v8_field(heap, shared, layout->shared_name);
	uint64_t script = wm_v8_field(heap, shared, layout->shared_script);
	char name[2 * WM_LONGEST_VM_NAME] = "", file[WM_LONGEST_VM_NAME] = "";
	int32_t start = -1;

	if (wm_v8_type(heap, shared) != layout->type_shared)
		return 0;
	if (wm_v8_type(heap, scope) == layout->type_scope)
		start = read_scope(heap, scope, name);
	else if (!wm_v8_string(heap, scope, name))
		return 0;
	if (wm_v8_type(heap, script) != layout->type_script)
		script = 0;
	wm_v8_string(heap, wm_v8_field(heap, script, layout->script_name), file);
	turn_into_path(file);
	/* Without their places, all of these would count as one function. */
	if (!name[0])
		snprintf(name, sizeof(name), "(anonymous %s:%u)", wm_base_name(file),
			 line_at(namer, script, file, start));
	return wm_language_frames_add(
		namer->frames,
		(struct wm_source_frame){ name, file, line_at(namer, script, file, position) },
		caller);
}

#include "language/python/code.h"

enum { LARGEST_LINE_TABLE = 4 << 20, LARGEST_CACHE = 64 << 20, COST_OF_AN_ENTRY = 64 };

void wm_python_codes_free(struct wm_python_codes *codes)
{
	wm_table_free(&codes->all);
	wm_table_free(&codes->places);
	wm_arena_free(&codes->arena);
	free(wm_take(codes->reader));
	codes->size = 0;
}

static const char *keep_string(struct wm_python_codes *codes, const char *text)
{
	codes->size += strlen(text);
	return wm_arena_copy(&codes->arena, text, strlen(text));
}

static struct wm_bytes keep_bytes(struct wm_python_codes *codes, struct wm_python_heap heap,
				  uint64_t bytes)
{
	enum { CONTENTS = 16 };
	uint64_t fields = bytes + heap.version->header, size = wm_memory_word(heap.memory, fields);
	uint8_t *copy = size <= LARGEST_LINE_TABLE && wm_python_is(heap, bytes, "bytes")
				? wm_arena_alloc(&codes->arena, size + 1)
				: NULL;

	codes->size += copy ? size : 0;
	return copy && wm_memory_read(heap.memory, fields + CONTENTS, copy, size)
		       ? (struct wm_bytes){ copy, size }
		       : (struct wm_bytes){};
}

/*
 * The strings of an object that has been freed may be others by now. A module's code is freed as
 * soon as it has run, but its name lives for ever, and its file as long as its functions.
 */
static bool read_code(struct wm_python_codes *codes, struct wm_python_heap heap,
		      struct wm_python_code *code)
{
	const struct wm_python_layout *layout = &heap.version->layout;
	struct wm_memory *memory = heap.memory;
	uint64_t at = code->key.address;
	bool is_alive = wm_python_is(heap, at, "code");
	char name[WM_LONGEST_VM_NAME], file[WM_LONGEST_VM_NAME];

	if (wm_python_fingerprint(codes->reader, memory, layout, at) != code->key.fingerprint ||
	    !wm_python_string(heap, wm_memory_word(memory, at + heap.version->code_name), name,
			      sizeof(name)) ||
	    !name[0] || (!is_alive && strcmp(name, "<module>") != 0))
		return false;
	if (!wm_python_string(heap, wm_memory_word(memory, at + layout->code_file), file,
			      sizeof(file)) ||
	    (!is_alive && !wm_ends_with(file, ".py")))
		file[0] = '\0';
	code->source = (struct wm_source_frame){ keep_string(codes, name), keep_string(codes, file),
						 (uint32_t)wm_memory_int(
							 memory, at + layout->code_first_line) };
	if (is_alive)
		code->lines =
			keep_bytes(codes, heap, wm_memory_word(memory, at + layout->code_lines));
	return code->source.function && code->source.file;
}

/* For an object that is gone. It has no lines. */
static bool read_note(struct wm_python_codes *codes, struct wm_python_code *code)
{
	struct wm_python_code_note note;

	for (size_t at = 0; at + sizeof(note) <= codes->notes.size; at += sizeof(note)) {
		memcpy(&note, codes->notes.data + at, sizeof(note));
		if (note.code != code->key.address || note.fingerprint != code->key.fingerprint)
			continue;
		note.name[sizeof(note.name) - 1] = note.file[sizeof(note.file) - 1] = '\0';
		code->source =
			(struct wm_source_frame){ keep_string(codes, note.name),
						  keep_string(codes, note.file), note.first_line };
		return code->source.function && code->source.file;
	}
	return false;
}

static const struct wm_python_code *find_code(struct wm_python_codes *codes,
					      struct wm_python_heap heap,
					      const struct wm_python_frame *frame)
{
	struct wm_python_code fresh = { { frame->code, frame->fingerprint } };
	struct wm_python_code *code = wm_table_get(&codes->all, &fresh.key);

	if (!code && (read_code(codes, heap, &fresh) || read_note(codes, &fresh)) &&
	    (code = wm_table_put(&codes->all, &fresh.key)))
		*code = fresh;
	return code;
}

/* From 3.13, a frame below __init__ checks what that returns. It has that name for its file too. */
static bool is_device(const struct wm_python_code *code)
{
	return strcmp(code->source.file, "__init__") == 0;
}

uint32_t wm_python_name_frame(struct wm_python_codes *codes, struct wm_python_heap heap,
			      struct wm_language_frames *frames,
			      const struct wm_python_frame *frame)
{
	struct wm_python_code_key key = { frame->code, frame->fingerprint, frame->instruction };
	struct wm_python_place *place = wm_table_get(&codes->places, &key);

	if (place)
		return place->number;
	if (codes->size > LARGEST_CACHE)
		wm_python_codes_free(codes);
	if (!codes->reader && !(codes->reader = wm_python_reader_create()))
		return 0;

	const struct wm_python_code *code = find_code(codes, heap, frame);

	if (!code || !(place = wm_table_put(&codes->places, &key)))
		return 0;

	struct wm_source_frame source = code->source;

	source.line = code->lines.data ? wm_python_line(heap.version->minor, code->lines,
							source.line, frame->instruction)
				       : 0;
	codes->size += COST_OF_AN_ENTRY;
	return place->number =
		       is_device(code) ? WM_NONE : wm_language_frames_add(frames, source, 0);
}

/* The jitdump format: a header, then records that each start with a type, a size and a time. */
#include "object/jit/code.h"

enum {
	MAGIC = 0x4a695444,
	HEADER_SIZE = 40,
	RECORD_HEADER_SIZE = 16,
	LINE_NUMBERS_SIZE = 16,  /* address, line and column */
	FLAG_ARCH_TIMESTAMP = 1, /* times are the processor's ticks */
};

enum record_type { CODE_LOAD, CODE_MOVE, DEBUG_INFO };

/* Returns the header's size, or 0 if it is not all there yet. */
static ssize_t read_header(struct wm_jit_dump *dump, struct wm_bytes bytes)
{
	struct wm_cursor cur = wm_cursor_over(bytes.data, bytes.size, false);
	uint32_t magic = wm_cursor_u32(&cur);

	cur.swap = dump->swap = magic != MAGIC;
	wm_cursor_u32(&cur); /* version */
	uint32_t size = wm_cursor_u32(&cur);

	wm_cursor_take(&cur, 20); /* machine, padding, pid, time */
	uint64_t flags = wm_cursor_u64(&cur);

	if (cur.overrun)
		return 0;
	if ((dump->swap && __builtin_bswap32(magic) != MAGIC) || size < HEADER_SIZE)
		return -EINVAL;
	if (size > bytes.size)
		return 0;
	dump->started = true;
	dump->timed &= !(flags & FLAG_ARCH_TIMESTAMP);
	return size;
}

/*
 * Whether the entries fill their record, but for zeros. Node.js 20 writes stray memory for some
 * file names, and then nothing after the first of them can be believed.
 */
static bool are_sound(struct wm_cursor entries, uint64_t count)
{
	for (; count && !entries.overrun; count--) {
		wm_cursor_take(&entries, LINE_NUMBERS_SIZE);
		wm_cursor_string(&entries);
	}
	while (entries.left)
		if (wm_cursor_u8(&entries))
			return false;
	return !entries.overrun;
}

/* line still holds the entry before. */
static int read_line(struct wm_jit_list *list, struct wm_cursor *cur, uint64_t start,
		     struct wm_jit_line *line)
{
	uint64_t offset = wm_cursor_u64(cur) - start;

	line->offset = (uint32_t)offset;
	line->line = wm_cursor_u32(cur);
	wm_cursor_u32(cur); /* column */
	const char *name = wm_cursor_string(cur);

	if (strcmp(name, "\xff") != 0) { /* which means: as before */
		uint32_t id = wm_strings_id(&list->strings, name, strnlen(name, WM_JIT_MAX_NAME));

		if (id == WM_NONE)
			return -ENOMEM;
		line->file = list->strings.all.items[id];
	}
	if (offset >= WM_JIT_MAX_CODE_SIZE)
		return 0;
	list->has_early_line |= offset < WM_JIT_LINE_BIAS;
	return wm_vec_push(&list->lines, *line) ? 0 : -ENOMEM;
}

static int read_lines(struct wm_jit_dump *dump, struct wm_jit_list *list, struct wm_cursor *cur)
{
	uint64_t start = wm_cursor_u64(cur), count = wm_cursor_u64(cur);
	size_t first = list->lines.count;
	struct wm_jit_line line = {};
	int rc = 0;

	if (!are_sound(*cur, count))
		return 0;
	for (; rc == 0 && count && list->lines.count < WM_JIT_MAX_LINES; count--)
		rc = read_line(list, cur, start, &line);
	if (rc < 0 || list->lines.count == first)
		return rc;

	struct wm_jit_pending *pending = wm_table_put(&dump->pending, &start);

	if (!pending)
		return -ENOMEM;
	pending->first_line = (uint32_t)first;
	pending->line_count = (uint32_t)(list->lines.count - first);
	return 0;
}

/* Adds code, and remembers it as the latest with the runtime's number. */
static int add_numbered(struct wm_jit_dump *dump, struct wm_jit_list *list, struct wm_jit_code code,
			uint64_t size, uint64_t number)
{
	size_t id = list->code.count;
	int rc = wm_jit_list_add(list, code, size, code.name, strlen(code.name));

	if (rc < 0 || list->code.count == id)
		return rc;
	struct wm_jit_loaded *loaded = wm_table_put(&dump->loaded, &number);

	if (!loaded)
		return -ENOMEM;
	loaded->code = (uint32_t)id;
	return 0;
}

static int read_load(struct wm_jit_dump *dump, struct wm_jit_list *list, struct wm_cursor *cur,
		     struct wm_jit_code code)
{
	wm_cursor_take(cur, 16); /* pid, tid, mapping */
	code.start = wm_cursor_u64(cur);
	uint64_t size = wm_cursor_u64(cur), number = wm_cursor_u64(cur);

	code.name = wm_cursor_string(cur);
	if (cur->overrun)
		return 0;

	struct wm_jit_pending *pending = wm_table_get(&dump->pending, &code.start);

	if (pending) {
		code.first_line = pending->first_line;
		code.line_count = pending->line_count;
		wm_table_remove(&dump->pending, pending);
	}
	return add_numbered(dump, list, code, size, number);
}

static int read_move(struct wm_jit_dump *dump, struct wm_jit_list *list, struct wm_cursor *cur,
		     struct wm_jit_code code)
{
	wm_cursor_take(cur, 24); /* pid, tid, mapping, old address */
	code.start = wm_cursor_u64(cur);
	uint64_t size = wm_cursor_u64(cur), number = wm_cursor_u64(cur);
	const struct wm_jit_loaded *loaded = wm_table_get(&dump->loaded, &number);

	if (cur->overrun || !loaded)
		return 0;
	const struct wm_jit_code *old = &list->code.items[loaded->code];

	code.name = old->name;
	code.first_line = old->first_line;
	code.line_count = old->line_count;
	return add_numbered(dump, list, code, size, number);
}

/* Returns the record's size, or 0 if it is not all there yet. */
static ssize_t read_record(struct wm_jit_dump *dump, struct wm_jit_list *list,
			   struct wm_bytes bytes, uint64_t since)
{
	struct wm_cursor cur = wm_cursor_over(bytes.data, bytes.size, dump->swap);
	uint32_t type = wm_cursor_u32(&cur), size = wm_cursor_u32(&cur);
	uint64_t time = wm_cursor_u64(&cur);
	int rc = 0;

	if (cur.overrun || size > bytes.size)
		return 0;
	if (size < RECORD_HEADER_SIZE)
		return -EINVAL;
	struct wm_cursor body = wm_cursor_part(&cur, size - RECORD_HEADER_SIZE);
	/* No machine has been up for 30 years: such a time is the wall clock's. */
	bool timed = dump->timed && time && time < WM_SECOND * 3600 * 24 * 365 * 30;
	struct wm_jit_code code = { .since = timed ? time : since, .timed = timed };

	if (type == CODE_LOAD)
		rc = read_load(dump, list, &body, code);
	else if (type == CODE_MOVE)
		rc = read_move(dump, list, &body, code);
	else if (type == DEBUG_INFO)
		rc = read_lines(dump, list, &body);
	return rc < 0 ? rc : (ssize_t)size;
}

ssize_t wm_jit_dump_read(struct wm_jit_dump *dump, struct wm_jit_list *list, struct wm_bytes bytes,
			 uint64_t since)
{
	for (size_t done = 0;;) {
		struct wm_bytes rest = { bytes.data + done, bytes.size - done };
		ssize_t size = dump->started ? read_record(dump, list, rest, since)
					     : read_header(dump, rest);

		if (size <= 0)
			return size < 0 ? size : (ssize_t)done;
		done += (size_t)size;
	}
}

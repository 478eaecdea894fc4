#include "object/jit/jit.h"

#include "object/jit/code.h"

enum { READ_SIZE = WM_KIB(64), SMALLEST_LEVEL = 8, LEVEL_STEP = 2 };

struct source {
	int fd;
	uint64_t offset;
	wm_byte_vec unread; /* the start of a line or record that is not whole yet */
};

/*
 * Code is found through grids of cells, one for each level. A function goes to the first level
 * whose cells are as large as itself, and there into the cell of its start; so whatever holds an
 * address is in that address's cell or the one before. Adding never needs a sort.
 */
struct cell {
	uint64_t key;
	uint32_t newest; /* index + 1 */
};

struct wm_jit {
	struct source sources[2];
	struct wm_jit_dump dump;
	bool ignore_times;
	struct wm_jit_list list;
	WM_TABLE(struct cell) cells;
	wm_u32_vec older; /* for each function, the one before it in its cell: index + 1 */
	uint64_t levels;  /* a bit for each that is in use */
	wm_u32_vec found; /* the last search's result, with room for any */
};

int wm_jit_create(struct wm_jit **jit)
{
	*jit = calloc(1, sizeof(**jit));
	if (!*jit)
		return -ENOMEM;
	(*jit)->sources[WM_JIT_PERF_MAP].fd = (*jit)->sources[WM_JIT_DUMP].fd = -1;
	return 0;
}

void wm_jit_free(struct wm_jit *jit)
{
	if (!jit)
		return;
	wm_jit_detach(jit);
	wm_vec_free(&jit->list.code);
	wm_vec_free(&jit->list.lines);
	wm_strings_free(&jit->list.strings);
	wm_table_free(&jit->cells);
	wm_vec_free(&jit->older);
	wm_vec_free(&jit->found);
	free(jit);
}

void wm_jit_attach(struct wm_jit *jit, enum wm_jit_format format, int fd)
{
	struct source *source = &jit->sources[format];

	wm_close_at(&source->fd);
	wm_vec_free(&source->unread);
	*source = (struct source){ .fd = fd };
	if (format == WM_JIT_DUMP) {
		wm_table_free(&jit->dump.pending);
		wm_table_free(&jit->dump.loaded);
		jit->dump = (struct wm_jit_dump){ .timed = !jit->ignore_times };
	}
}

void wm_jit_ignore_times(struct wm_jit *jit)
{
	jit->ignore_times = true;
	jit->dump.timed = false;
}

void wm_jit_detach(struct wm_jit *jit)
{
	wm_jit_attach(jit, WM_JIT_PERF_MAP, -1);
	wm_jit_attach(jit, WM_JIT_DUMP, -1);
}

int wm_jit_list_add(struct wm_jit_list *list, struct wm_jit_code code, uint64_t size,
		    const char *name, size_t name_length)
{
	if (!name_length || !name[0] || !size || size > WM_JIT_MAX_CODE_SIZE ||
	    __builtin_add_overflow(code.start, size, &code.end) ||
	    list->code.count >= WM_JIT_MAX_FUNCTIONS)
		return 0;
	uint32_t id = wm_strings_id(&list->strings, name,
				    strnlen(name, WM_MIN(name_length, (size_t)WM_JIT_MAX_NAME)));

	if (id == WM_NONE)
		return -ENOMEM;
	code.name = list->strings.all.items[id];
	return wm_vec_push(&list->code, code) ? 0 : -ENOMEM;
}

static uint64_t cell_key(unsigned level, uint64_t number)
{
	return number << 6 | level;
}

static int index_new_code(struct wm_jit *jit)
{
	size_t count = jit->list.code.count;

	if (!wm_vec_reserve(&jit->older, count) || !wm_vec_reserve(&jit->found, count))
		return -ENOMEM;
	while (jit->older.count < count) {
		const struct wm_jit_code *code = &jit->list.code.items[jit->older.count];
		unsigned level = SMALLEST_LEVEL;

		while (code->end - code->start > UINT64_C(1) << level)
			level += LEVEL_STEP;
		uint64_t key = cell_key(level, code->start >> level);
		struct cell *cell = wm_table_put(&jit->cells, &key);

		if (!cell)
			return -ENOMEM;
		jit->older.items[jit->older.count++] = cell->newest;
		cell->newest = (uint32_t)jit->older.count;
		jit->levels |= UINT64_C(1) << level;
	}
	return 0;
}

/* Reads up to the size that the file has now, so that a quick writer cannot hold us for ever. */
static int read_source(struct wm_jit *jit, enum wm_jit_format format, uint64_t since)
{
	struct source *source = &jit->sources[format];
	wm_byte_vec *unread = &source->unread;
	off_t size = source->fd < 0 ? 0 : lseek(source->fd, 0, SEEK_END);

	if (size >= 0 && (uint64_t)size < source->offset) /* it is being written anew */
		wm_jit_attach(jit, format, wm_take_fd(&source->fd));
	while ((off_t)source->offset < size) {
		size_t wanted = WM_MAX((size_t)READ_SIZE, unread->count);

		if (!wm_vec_reserve(unread, unread->count + wanted))
			return -ENOMEM;
		ssize_t got = pread(source->fd, unread->items + unread->count, wanted,
				    (off_t)source->offset);

		if (got <= 0)
			break;
		source->offset += (size_t)got;
		unread->count += (size_t)got;
		struct wm_bytes bytes = { unread->items, unread->count };
		ssize_t used = format == WM_JIT_DUMP
				       ? wm_jit_dump_read(&jit->dump, &jit->list, bytes, since)
				       : wm_perf_map_read(&jit->list, bytes, since);

		if (used < 0 || unread->count - (size_t)used > WM_JIT_MAX_RECORD) {
			wm_jit_attach(jit, format, -1);
			return used == -ENOMEM ? -ENOMEM : 0;
		}
		wm_vec_erase(unread, 0, (size_t)used);
	}
	return 0;
}

int wm_jit_refresh(struct wm_jit *jit, uint64_t since)
{
	size_t before = jit->older.count;
	int rc = read_source(jit, WM_JIT_PERF_MAP, since);

	if (rc == 0)
		rc = read_source(jit, WM_JIT_DUMP, since);
	if (rc == 0)
		rc = index_new_code(jit);
	return rc < 0 ? rc : jit->older.count > before;
}

/* Lists in found all code that ever held address. What has exact times displaces the rest. */
static void search(struct wm_jit *jit, uint64_t address)
{
	bool timed = false;

	jit->found.count = 0;
	for (uint64_t levels = jit->levels; levels; levels &= levels - 1) {
		unsigned level = (unsigned)__builtin_ctzll(levels);

		for (unsigned back = 0; back < 2; back++) {
			uint64_t key = cell_key(level, (address >> level) - back);
			const struct cell *cell = wm_table_get(&jit->cells, &key);

			for (uint32_t at = cell ? cell->newest : 0; at;
			     at = jit->older.items[at - 1]) {
				const struct wm_jit_code *code = &jit->list.code.items[at - 1];

				if (address < code->start || address >= code->end ||
				    (timed && !code->timed))
					continue;
				if (code->timed && !timed)
					jit->found.count = 0;
				timed = code->timed;
				jit->found.items[jit->found.count++] = at - 1;
			}
		}
	}
}

static bool is_later(const struct wm_jit_code *a, const struct wm_jit_code *b)
{
	return a->since != b->since ? a->since > b->since : a > b;
}

/* The last of found to have come by time; failing that, the first to come after it. */
static const struct wm_jit_code *holder_at(struct wm_jit *jit, uint64_t time)
{
	const struct wm_jit_code *holder = NULL, *first = NULL;

	wm_vec_each(id, &jit->found) {
		const struct wm_jit_code *code = &jit->list.code.items[*id];

		if (code->since <= time && (!holder || is_later(code, holder)))
			holder = code;
		if (!first || is_later(first, code))
			first = code;
	}
	return holder ? holder : first;
}

static const struct wm_jit_line *line_at(const struct wm_jit *jit, const struct wm_jit_code *code,
					 uint64_t offset)
{
	const struct wm_jit_line *best = NULL;

	if (!jit->list.has_early_line)
		offset += WM_JIT_LINE_BIAS;
	for (uint32_t i = 0; i < code->line_count; i++) {
		const struct wm_jit_line *line = &jit->list.lines.items[code->first_line + i];

		if (line->offset <= offset && (!best || line->offset >= best->offset))
			best = line;
	}
	return best;
}

bool wm_jit_describe(struct wm_jit *jit, uint64_t address, uint64_t time, struct wm_place *place)
{
	search(jit, address);
	const struct wm_jit_code *code = holder_at(jit, time);

	place->depth = code != NULL;
	place->function_offset = code ? address - code->start : 0;
	if (!code)
		return false;
	const struct wm_jit_line *line = line_at(jit, code, place->function_offset);

	place->frames[0] = (struct wm_source_frame){ .function = code->name,
						     .file = line ? line->file : NULL,
						     .line = line ? line->line : 0 };
	wm_vec_each(id, &jit->found) {
		const struct wm_jit_code *rival = &jit->list.code.items[*id];

		/* Where even the first came after time, the clocks may not be the same. */
		if (rival->name != code->name &&
		    (code->timed ? code->since > time : rival->since == code->since))
			return true;
	}
	return false;
}

struct wm_jit_arrival wm_jit_first_arrival(struct wm_jit *jit, uint64_t address)
{
	search(jit, address);
	const struct wm_jit_code *first = holder_at(jit, 0);

	return first ? (struct wm_jit_arrival){ first->since, first->timed }
		     : (struct wm_jit_arrival){ UINT64_MAX };
}

uint64_t wm_jit_replaced_at(struct wm_jit *jit, uint64_t address, uint64_t time)
{
	uint64_t next = UINT64_MAX;

	search(jit, address);
	const struct wm_jit_code *holder = holder_at(jit, time);

	wm_vec_each(id, &jit->found) {
		const struct wm_jit_code *code = &jit->list.code.items[*id];

		if (code != holder && code->since > time)
			next = WM_MIN(next, code->since);
	}
	return next;
}

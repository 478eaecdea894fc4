#include "object/elf/go.h"

#include "base/strings.h"
#include "base/table.h"
#include "object/demangle/demangle.h"
#include "object/elf/go_module.h"

/* Places in the runtime's structures. */
enum {
	MODULE_LOWEST_PC = 20, /* words of moduledata */
	MODULE_TEXT = 22,
	MODULE_FIRST_FUNCDATA = 38, /* as in 1.18; later versions have put more before it */
	PCDATA_INLINE_INDEX = 2,
	FUNCDATA_INLINE_TREE = 3,
};

enum { PAIRS_PER_MARK = 64 };

/* A place in a value table. */
struct reading {
	struct wm_cursor rest;
	uint64_t end; /* the value holds up to this offset in the function */
	uint32_t value;
};

struct wm_go {
	struct wm_elf *elf;
	bool since_1_20;
	uint8_t quantum; /* the unit of code addresses */
	uint64_t function_count;
	uint64_t text;     /* the address from which functions count */
	uint64_t funcdata; /* the same for inline trees; 0 if unknown */
	bool sought_funcdata;
	uint64_t module[WM_GO_MODULE_WORDS];
	struct wm_bytes names, units, files, values, functions;
	struct wm_strings respelled;
	WM_TABLE(struct long_table {
		uint32_t key; /* its offset among the values */
		WM_VEC(struct reading) marks;
	}) long_tables;
};

struct function {
	uint64_t start;
	uint32_t name;
	uint32_t unit;
	uint32_t start_line;
	uint32_t depths, files, lines, inlines; /* offsets of value tables; 0 for none */
	uint32_t inline_tree;
	uint8_t flags;
};

enum { FLAG_TOP_FRAME = 1, FLAG_WRITES_SP = 2 };

static struct wm_cursor cursor_at(const struct wm_go *go, struct wm_bytes bytes, uint64_t offset)
{
	struct wm_cursor cur = wm_elf_cursor(go->elf, bytes);

	wm_cursor_take(&cur, offset);
	return cur;
}

static uint32_t u32_at(const struct wm_go *go, struct wm_bytes bytes, uint64_t offset)
{
	struct wm_cursor cur = cursor_at(go, bytes, offset);

	return wm_cursor_u32(&cur);
}

/* Returns 1 if the table is of use. */
static int read_header(struct wm_go *go, struct wm_bytes table, uint64_t address)
{
	struct wm_bytes *parts[] = { &go->names, &go->units, &go->files, &go->values,
				     &go->functions };
	struct wm_cursor cur = cursor_at(go, table, 0);

	go->since_1_20 = wm_cursor_u32(&cur) == WM_GO_MAGIC_1_20;
	wm_cursor_u16(&cur);
	go->quantum = wm_cursor_u8(&cur);
	wm_cursor_u8(&cur); /* the size of a pointer */
	go->function_count = wm_elf_word(go->elf, &cur);
	wm_elf_word(go->elf, &cur); /* the number of files */
	go->text = wm_elf_word(go->elf, &cur);
	for (size_t i = 0; i < WM_COUNT(parts); i++) {
		struct wm_cursor part = cursor_at(go, table, wm_elf_word(go->elf, &cur));

		*parts[i] = (struct wm_bytes){ part.at, part.left };
	}
	if (cur.overrun || go->function_count >= go->functions.size / 8)
		return 0;

	int rc = wm_go_find_module(go->elf, address, address + table.size - go->names.size,
				   go->module);
	uint64_t text = go->module[MODULE_TEXT];

	/* If the layout is the one that we know, two of its words agree on the first function. */
	if (rc > 0 && text + u32_at(go, go->functions, 0) == go->module[MODULE_LOWEST_PC])
		go->text = text;
	return rc < 0 ? rc : go->text != 0;
}

int wm_go_open(struct wm_elf *elf, struct wm_go **go)
{
	uint64_t address = 0;
	struct wm_bytes table = wm_go_find_table(elf, &address);
	struct wm_go opened = { .elf = elf };
	int rc = table.size ? read_header(&opened, table, address) : 0;

	*go = NULL;
	if (rc <= 0)
		return rc;
	*go = malloc(sizeof(**go));
	if (!*go)
		return -ENOMEM;
	**go = opened;
	return 0;
}

void wm_go_close(struct wm_go *go)
{
	if (!go)
		return;
	wm_vec_each(table, &go->long_tables)
		wm_vec_free(&table->marks);
	wm_table_free(&go->long_tables);
	wm_strings_free(&go->respelled);
	free(go);
}

static uint32_t item_or(struct wm_cursor *cur, uint32_t count, uint32_t index, uint32_t fallback)
{
	struct wm_cursor items = wm_cursor_part(cur, UINT64_C(4) * count);

	wm_cursor_take(&items, 4 * index);
	return items.left ? wm_cursor_u32(&items) : fallback;
}

/* The functions start with an index of (entry, offset) pairs, and one more for the end. */
static bool find_function(const struct wm_go *go, uint64_t address, struct function *function)
{
	uint64_t low = 0, high = go->function_count + 1;

	while (low < high) {
		uint64_t middle = low + (high - low) / 2;

		if (go->text + u32_at(go, go->functions, 8 * middle) <= address)
			low = middle + 1;
		else
			high = middle;
	}
	if (low == 0 || low > go->function_count)
		return false;

	struct wm_cursor cur = cursor_at(go, go->functions, u32_at(go, go->functions, 8 * low - 4));

	function->start = go->text + wm_cursor_u32(&cur);
	function->name = wm_cursor_u32(&cur);
	wm_cursor_take(&cur, 8); /* arguments, deferreturn */
	function->depths = wm_cursor_u32(&cur);
	function->files = wm_cursor_u32(&cur);
	function->lines = wm_cursor_u32(&cur);

	uint32_t pcdata_count = wm_cursor_u32(&cur);

	function->unit = wm_cursor_u32(&cur);
	function->start_line = go->since_1_20 ? wm_cursor_u32(&cur) : 0;
	wm_cursor_u8(&cur); /* kind */
	function->flags = wm_cursor_u8(&cur);
	wm_cursor_u8(&cur);

	uint8_t funcdata_count = wm_cursor_u8(&cur);

	function->inlines = item_or(&cur, pcdata_count, PCDATA_INLINE_INDEX, 0);
	function->inline_tree = item_or(&cur, funcdata_count, FUNCDATA_INLINE_TREE, WM_NONE);
	return !cur.overrun && function->start <= address;
}

static struct reading start_reading(const struct wm_go *go, uint32_t table)
{
	return (struct reading){ cursor_at(go, go->values, table), table ? 0 : UINT64_MAX,
				 WM_NONE };
}

/*
 * A value table holds pairs: a change of the value, and how far the new value holds. Reads on to
 * the value at pc. False if that takes more pairs than most.
 */
static bool read_on(const struct wm_go *go, struct reading *reading, uint64_t pc, size_t most)
{
	for (; most && pc >= reading->end; most--) {
		uint32_t zigzag = (uint32_t)wm_cursor_varint(&reading->rest);
		uint64_t length = wm_cursor_varint(&reading->rest) * go->quantum;

		if (reading->rest.overrun || (!zigzag && reading->end)) {
			*reading = start_reading(go, 0);
			return true;
		}
		reading->value += zigzag & 1 ? ~(zigzag >> 1) : zigzag >> 1;
		reading->end += length;
	}
	return pc < reading->end;
}

/* Leaves marks in a long table, so that no later search has far to go. */
static uint32_t value_at(struct wm_go *go, uint32_t table, uint64_t pc)
{
	struct reading reading = start_reading(go, table);

	if (read_on(go, &reading, pc, PAIRS_PER_MARK))
		return reading.value;

	struct long_table *known = wm_table_put(&go->long_tables, &table);
	size_t before = known ? wm_vec_count_up_to(&known->marks, end, pc) : 0;

	if (before)
		reading = known->marks.items[before - 1];
	while (!read_on(go, &reading, pc, PAIRS_PER_MARK))
		go->elf->out_of_memory |= !known || !wm_vec_push(&known->marks, reading);
	return reading.value;
}

static void locate(struct wm_go *go, const struct function *function, uint64_t pc,
		   struct wm_source_frame *frame)
{
	uint32_t file = value_at(go, function->files, pc), line = value_at(go, function->lines, pc);
	struct wm_cursor cur = cursor_at(go, go->units, 4 * ((uint64_t)function->unit + file));
	const char *path = wm_elf_string(go->files, wm_cursor_u32(&cur));

	if (!cur.overrun && path[0] && line != WM_NONE) {
		frame->file = path;
		frame->line = line;
	}
}

/* Names the call inlined at *pc, and moves *pc to an instruction that stands for its call site. */
static bool leave_inline(struct wm_go *go, const struct function *function, uint32_t index,
			 uint64_t *pc, struct wm_source_frame *frame)
{
	struct wm_bytes tree = wm_elf_bytes_at(go->elf, go->funcdata + function->inline_tree);
	struct wm_cursor cur = cursor_at(
		go, tree, go->since_1_20 ? UINT64_C(16) * index + 4 : UINT64_C(20) * index + 12);
	uint32_t name = wm_cursor_u32(&cur);

	*pc = wm_cursor_u32(&cur);
	frame->start_line = go->since_1_20 ? wm_cursor_u32(&cur) : 0;
	frame->function = wm_elf_string(go->names, name);
	return !cur.overrun && name < go->names.size && !(name && go->names.data[name - 1]);
}

/* Whether the first inline trees lead to the starts of names, and to places in their functions. */
static bool funcdata_fits(struct wm_go *go)
{
	enum { ENOUGH_TREES = 16, MOST_FUNCTIONS = 1024 };
	unsigned trees = 0, named = 0;

	for (uint64_t i = 0; i < WM_MIN(go->function_count, MOST_FUNCTIONS) && trees < ENOUGH_TREES;
	     i++) {
		uint64_t start = u32_at(go, go->functions, 8 * i), pc;
		struct wm_source_frame frame;
		struct function function;

		if (!find_function(go, go->text + start, &function) ||
		    function.inline_tree == WM_NONE)
			continue;
		if (!leave_inline(go, &function, 0, &pc, &frame) ||
		    start + pc >= u32_at(go, go->functions, 8 * i + 8))
			return false;
		trees++;
		named += frame.function != (const char *)go->names.data; /* as zeros would not be */
	}
	return named > trees / 2;
}

/* No version number says which word of moduledata it is, so each is tried. */
static void seek_funcdata(struct wm_go *go)
{
	go->sought_funcdata = true;
	for (size_t i = MODULE_FIRST_FUNCDATA + 2 * go->since_1_20; i < WM_GO_MODULE_WORDS; i++) {
		go->funcdata = go->module[i];
		if (go->funcdata && funcdata_fits(go))
			return;
	}
	go->funcdata = 0;
}

/* If the inline tree cannot be read, there is no line: it might be another function's. */
static void add_source(struct wm_go *go, const struct function *function, struct wm_place *place)
{
	struct wm_source_frame inner[WM_MAX_INLINES - 1];
	uint64_t pc = place->function_offset;
	size_t count = 0;

	if (!go->sought_funcdata)
		seek_funcdata(go);
	for (uint32_t index; (index = value_at(go, function->inlines, pc)) != WM_NONE; count++) {
		if (count == WM_COUNT(inner) || !go->funcdata)
			return;
		inner[count] = (struct wm_source_frame){};
		locate(go, function, pc, &inner[count]);
		if (!leave_inline(go, function, index, &pc, &inner[count]))
			return;
	}
	locate(go, function, pc, &place->frames[0]);
	place->frames[0].start_line = function->start_line;
	while (count)
		place->frames[place->depth++] = inner[--count];
}

static const char *respell(struct wm_go *go, const char *name)
{
	if (!wm_ends_with(name, ".cold"))
		return name;

	WM_AUTO_OUT struct wm_out out = WM_OUT_MEMORY;

	wm_out_bytes(&out, name, strlen(name) - strlen(".cold"));
	wm_out_text(&out, WM_GO_COLD);
	return out.error ? NULL : wm_strings_intern(&go->respelled, wm_out_string(&out));
}

int wm_go_describe(struct wm_go *go, uint64_t address, enum wm_wanted wanted,
		   struct wm_place *place)
{
	struct function function;

	if (!find_function(go, address, &function) || !wm_elf_string(go->names, function.name)[0])
		return 0;
	place->function_offset = address - function.start;
	place->depth = 1;
	place->frames[0] = (struct wm_source_frame){ wm_elf_string(go->names, function.name) };
	if (wanted > WM_WANT_FUNCTION)
		add_source(go, &function, place);
	for (uint32_t i = 0; i < place->depth; i++) {
		place->frames[i].function = respell(go, place->frames[i].function);
		if (!place->frames[i].function)
			return -ENOMEM;
	}
	return 0;
}

static enum wm_go_role role_of(const char *name)
{
	if (!strcmp(name, "runtime.morestack"))
		return WM_GO_GROWS_STACK;
	if (!strcmp(name, "runtime.schedule"))
		return WM_GO_SCHEDULES;
	return !strcmp(name, "runtime.cgocall") ? WM_GO_CALLS_C : WM_GO_ORDINARY;
}

bool wm_go_frame_at(const struct wm_go *go, uint64_t address, struct wm_go_frame *frame)
{
	struct function function;

	if (!find_function(go, address, &function))
		return false;

	struct reading depth = start_reading(go, function.depths);

	read_on(go, &depth, address - function.start, SIZE_MAX);
	frame->size = depth.value;
	/* Go's own traces stop at its signal handler, but a signal frame lies beyond. */
	frame->outermost = function.flags & FLAG_TOP_FRAME &&
			   strcmp(wm_elf_string(go->names, function.name), "runtime.sigtramp") != 0;
	frame->switches_stack = function.flags & FLAG_WRITES_SP;
	frame->role = role_of(wm_elf_string(go->names, function.name));
	return frame->size < INT32_MAX / 2;
}

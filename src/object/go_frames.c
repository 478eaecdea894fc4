#include "object/go_frames.h"

#include "base/cursor.h"
#include "object/elf_file.h"

#define MAGIC_GO_1_18 0xfffffff0
#define MAGIC_GO_1_20 0xfffffff1

enum {
	FLAG_TOP_FRAME = 1,
	FLAG_WRITES_SP = 2,
	NAME_AT = 4, /* in a function's entry */
	DELTAS_AT = 16,
	MODULE_TEXT_AT = 176,
	MAX_FRAME_SIZE = 1 << 30,
};

static struct wm_cursor cursor_at(struct wm_bytes bytes, uint64_t offset)
{
	struct wm_cursor cur = wm_cursor_over(bytes.data, bytes.size, false);

	wm_cursor_take(&cur, offset);
	return cur;
}

static uint32_t u32_at(const struct wm_go_frames *go, uint64_t offset)
{
	struct wm_cursor cur = cursor_at(go->table, offset);

	return wm_cursor_u32(&cur);
}

struct wm_go_frames wm_go_frames_of(struct wm_object *object)
{
	struct wm_go_frames go = { .table = wm_object_section(object, ".gopclntab", NULL) };

	if (!go.table.size)
		go.table = wm_object_section(object, ".data.rel.ro.gopclntab", NULL);
	struct wm_cursor cur = cursor_at(go.table, 0);
	uint32_t magic = wm_cursor_u32(&cur);

	if (magic != MAGIC_GO_1_18 && magic != MAGIC_GO_1_20)
		return (struct wm_go_frames){};
	go.flags_at = magic == MAGIC_GO_1_18 ? 37 : 41;
	wm_cursor_u16(&cur);
	go.quantum = wm_cursor_u8(&cur);
	uint8_t pointer_size = wm_cursor_u8(&cur);

	go.function_count = wm_cursor_u64(&cur);
	wm_cursor_u64(&cur); /* files */
	go.text = wm_cursor_u64(&cur);
	go.names = wm_cursor_u64(&cur);
	wm_cursor_take(&cur, 16); /* units and files */
	go.deltas = wm_cursor_u64(&cur);
	go.functions = wm_cursor_u64(&cur);
	if (!go.text) { /* since Go 1.26 */
		struct wm_cursor module =
			cursor_at(wm_object_section(object, ".go.module", NULL), MODULE_TEXT_AT);

		go.text = wm_cursor_u64(&module);
	}
	return cur.overrun || pointer_size != 8 || !go.text || go.function_count > go.table.size
		       ? (struct wm_go_frames){}
		       : go;
}

/* The table is pairs: a change of the value, zigzag coded, and for how much code it then holds. */
static bool size_at(const struct wm_go_frames *go, uint32_t table, uint64_t offset, uint32_t *size)
{
	struct wm_cursor cur = cursor_at(go->table, go->deltas + table);
	uint64_t value = UINT64_MAX, end = 0;

	while (table) {
		uint64_t change = wm_cursor_varint(&cur);

		if (!change)
			break;
		value += change >> 1 ^ -(change & 1);
		end += wm_cursor_varint(&cur) * go->quantum;
		if (offset < end) {
			*size = (uint32_t)value;
			return value < MAX_FRAME_SIZE;
		}
	}
	return false;
}

bool wm_go_frames_find(const struct wm_go_frames *go, uint64_t address, struct wm_go_frame *frame)
{
	/* Pairs of a function's start and its entry; one more marks the end of the last. */
	uint64_t offset = address - go->text, low = 0, high = go->function_count + 1;

	while (go->function_count && low < high) {
		uint64_t middle = low + (high - low) / 2;

		if (u32_at(go, go->functions + 8 * middle) <= offset)
			low = middle + 1;
		else
			high = middle;
	}
	if (!low || low > go->function_count)
		return false;
	uint64_t pair = go->functions + 8 * (low - 1), entry = go->functions + u32_at(go, pair + 4);
	struct wm_cursor flags_cursor = cursor_at(go->table, entry + go->flags_at);
	struct wm_cursor name = cursor_at(go->table, go->names + u32_at(go, entry + NAME_AT));
	uint8_t flags = wm_cursor_u8(&flags_cursor);

	/* Go's own tracebacks stop at its signal handler, but a signal frame lies beyond. */
	frame->outermost =
		flags & FLAG_TOP_FRAME && strcmp(wm_cursor_string(&name), "runtime.sigtramp") != 0;
	frame->switches_stack = flags & FLAG_WRITES_SP;
	return size_at(go, u32_at(go, entry + DELTAS_AT), offset - u32_at(go, pair), &frame->size);
}

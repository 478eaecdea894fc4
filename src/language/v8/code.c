#include "language/v8/code.h"

#include <stdio.h>

#include "base/cursor.h"

enum { ALIGNMENT = 64, LONGEST_CODE = 2 << 20, LARGEST_TABLE = 4 << 20, FIRST_FIELD = 8 };

uint64_t wm_v8_code_of(struct wm_v8_heap heap, uint64_t stream)
{
	uint64_t code = wm_v8_field(heap, stream, FIRST_FIELD);

	return wm_v8_field(heap, code, heap.layout->code_stream) == stream ? code : 0;
}

/* Nothing leads from an instruction to its stream's start, but that and its Code point at each
 * other. */
uint64_t wm_v8_stream_around(struct wm_v8_heap heap, uint64_t instruction)
{
	uint64_t start = instruction / ALIGNMENT * ALIGNMENT, map;

	for (; instruction - start < LONGEST_CODE; start -= ALIGNMENT) {
		uint64_t stream = start - (uint64_t)heap.layout->stream_instructions + 1;

		if (!wm_memory_read(heap.memory, stream - 1, &map, sizeof(map)))
			break;

		uint64_t code = wm_v8_is_object(map) ? wm_v8_code_of(heap, stream) : 0;

		if (code)
			return instruction - start < (uint32_t)wm_v8_field(heap, code,
									   heap.layout->code_size)
				       ? stream
				       : 0;
	}
	return 0;
}

/* A cursor over a copy of an array of bytes, which the caller frees. It is empty on failure. */
static struct wm_cursor copy_bytes(struct wm_v8_heap heap, uint64_t array, int32_t first,
				   uint8_t **copy)
{
	uint64_t length = wm_v8_field(heap, array, WM_V8_LENGTH);
	uint32_t size = (uint32_t)length ? 0 : (uint32_t)wm_v8_integer(length);

	*copy = size && size <= LARGEST_TABLE ? malloc(size) : NULL;
	if (!*copy || !wm_memory_read(heap.memory, array - 1 + (uint64_t)first, *copy, size))
		size = 0;
	return wm_cursor_over(*copy, size, false);
}

struct position {
	int32_t in_script; /* these two are -1 for none */
	int32_t inlining;
};

static struct position unpack(uint64_t packed)
{
	enum { IS_EXTERNAL = 1, SCRIPT_BITS = 30, INLINING_BITS = 16 };

	return (struct position){
		packed & IS_EXTERNAL ? -1 : (int32_t)((packed >> 1) % WM_BIT(SCRIPT_BITS)) - 1,
		(int32_t)((packed >> (1 + SCRIPT_BITS)) % WM_BIT(INLINING_BITS)) - 1
	};
}

/* Each entry has the changes of an offset, above some flags, and of a packed position. */
static struct position position_at(struct wm_v8_heap heap, uint64_t table, int64_t first,
				   int64_t offset)
{
	WM_AUTO_FREE uint8_t *copy = NULL;
	struct wm_cursor cur = copy_bytes(heap, table, WM_V8_ITEMS, &copy);
	unsigned flag_bits = heap.layout->version >= 14 ? 2 : 1;
	uint64_t packed = 0;

	for (int64_t at = first;
	     cur.left && (at += (uint32_t)wm_cursor_varint(&cur) >> flag_bits) <= offset;) {
		uint64_t change = wm_cursor_varint(&cur);

		packed += change >> 1 ^ -(change & 1);
	}
	return unpack(cur.overrun ? 0 : packed);
}

/* From V8 13, something wraps it. */
static uint64_t outermost_function(struct wm_v8_heap heap, uint64_t details)
{
	uint64_t shared = wm_v8_item(heap, details, heap.layout->details_shared);

	return wm_v8_type(heap, shared) == heap.layout->type_shared
		       ? shared
		       : wm_v8_field(heap, shared, FIRST_FIELD);
}

static bool is_empty(struct wm_v8_heap heap, uint64_t array)
{
	return !wm_v8_field(heap, array, WM_V8_LENGTH);
}

/* Before V8 14, Maglev inlines without recording where. Its callees must not seem to be called
 * directly. */
static uint32_t add_unrecorded_inlining(struct wm_language_frames *frames, uint32_t caller)
{
	char name[2 * WM_LONGEST_VM_NAME];

	snprintf(name, sizeof(name), "(%s or what it inlines)",
		 frames->all.items[caller - 1].key.function);
	return wm_language_frames_add(frames, (struct wm_source_frame){ name }, caller);
}

/* An inlining has the position of its call, and which of the literals is the function. */
uint32_t wm_v8_name_optimized(struct wm_v8_namer *namer, uint64_t code, uint32_t offset)
{
	enum { INLINING_SIZE = 16, INLINED_FUNCTION = 8, IS_WEAK = 2 };
	struct wm_v8_heap heap = namer->heap;
	const struct wm_v8_layout *layout = heap.layout;
	uint64_t details = wm_v8_field(heap, code, layout->code_details);
	uint64_t inlinings = wm_v8_item(heap, details, layout->details_inlinings);
	uint64_t literals = wm_v8_item(heap, details, layout->details_literals);
	uint64_t outermost = outermost_function(heap, details);
	uint64_t positions = wm_v8_field(heap, code, layout->code_positions);
	struct position position = position_at(heap, positions, 0, offset);
	struct {
		uint64_t shared;
		int32_t position;
	} calls[WM_MAX_INLINES];
	size_t depth = 0;

	for (; position.inlining >= 0 && depth < WM_COUNT(calls); depth++) {
		int64_t at = WM_V8_ITEMS + INLINING_SIZE * (int64_t)position.inlining;
		int32_t literal = (int32_t)wm_v8_field(heap, inlinings, at + INLINED_FUNCTION);

		calls[depth].shared =
			literal < 0 ? outermost
				    : wm_v8_item(heap, literals, literal) & ~(uint64_t)IS_WEAK;
		calls[depth].position = position.in_script;
		position = unpack(wm_v8_field(heap, inlinings, at));
	}

	uint32_t number = position.inlining < 0
				  ? wm_v8_name_function(namer, outermost, position.in_script, 0)
				  : 0;

	if (number && is_empty(heap, positions) && !is_empty(heap, inlinings))
		return add_unrecorded_inlining(namer->frames, number);
	while (number && depth-- > 0)
		number = wm_v8_name_function(namer, calls[depth].shared, calls[depth].position,
					     number);
	return number;
}

/* With --interpreted-frames-native-stack, something stands between. */
uint64_t wm_v8_bytecode_of(struct wm_v8_heap heap, uint64_t data)
{
	if (wm_v8_type(heap, data) == heap.layout->type_code)
		data = wm_v8_field(heap, data, heap.layout->code_details);
	return wm_v8_type(heap, data) == heap.layout->type_bytecode
		       ? data
		       : wm_v8_field(heap, data, FIRST_FIELD);
}

/* The first two opcodes widen the operands of the next. 0 if the size is not known. */
static size_t take_bytecode(struct wm_cursor *cur, struct wm_bytes sizes)
{
	enum { WIDTHS = 3 };
	size_t opcodes = sizes.size / WIDTHS, opcode = wm_cursor_u8(cur),
	       width = opcode < 2 ? opcode + 1 : 0;

	if (width)
		opcode = wm_cursor_u8(cur);

	size_t size = opcode < opcodes ? sizes.data[width * opcodes + opcode] : 0;

	return size && wm_cursor_take(cur, size - 1) ? size + (width > 0) : 0;
}

/* The table has the length of the prologue, and then that of each bytecode's instructions. */
int32_t wm_v8_baseline_offset(struct wm_v8_heap heap, uint64_t code, uint32_t offset)
{
	const struct wm_v8_layout *layout = heap.layout;
	WM_AUTO_FREE uint8_t *table = NULL;
	WM_AUTO_FREE uint8_t *array = NULL;
	struct wm_cursor lengths = copy_bytes(heap, wm_v8_field(heap, code, layout->code_positions),
					      WM_V8_ITEMS, &table);
	struct wm_cursor bytecodes =
		copy_bytes(heap, wm_v8_bytecode_of(heap, code), layout->bytecode_data, &array);
	uint64_t end = wm_cursor_varint(&lengths);
	size_t at = 0, size = 1;

	for (; size && lengths.left && (end += wm_cursor_varint(&lengths)) <= offset; at += size)
		size = take_bytecode(&bytecodes, layout->bytecode_sizes);
	return size && end > offset ? (int32_t)at : -1;
}

bool wm_v8_has_bytecode(struct wm_v8_heap heap, uint64_t shared, uint64_t bytecode)
{
	return wm_v8_bytecode_of(heap, wm_v8_field(heap, shared, FIRST_FIELD)) == bytecode;
}

/* The table begins at -1, which stands for the function's entry. */
int32_t wm_v8_bytecode_position(struct wm_v8_heap heap, uint64_t bytecode, int32_t offset)
{
	return position_at(heap, wm_v8_field(heap, bytecode, heap.layout->bytecode_positions), -1,
			   offset)
		.in_script;
}

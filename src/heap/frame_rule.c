#include "heap/frame_rule.h"

#include "base/cursor.h"

/* DWARF's numbers for the registers. */
enum {
	FP = WM_HAS_LINK_REGISTER ? 29 : 6,
	SP = WM_HAS_LINK_REGISTER ? 31 : 7,
	RA = WM_HAS_LINK_REGISTER ? 30 : 16,
};

enum { UDATA4 = 0x03, SDATA4 = 0x0b, PC_RELATIVE = 0x10, DATA_RELATIVE = 0x30 };

enum opcode {
	NOP = 0x00,
	ADVANCE_LOC1 = 0x02,
	ADVANCE_LOC2,
	ADVANCE_LOC4,
	OFFSET_EXTENDED,
	RESTORE_EXTENDED,
	UNDEFINED,
	SAME_VALUE,
	REGISTER,
	REMEMBER_STATE,
	RESTORE_STATE,
	DEF_CFA,
	DEF_CFA_REGISTER,
	DEF_CFA_OFFSET,
	EXPRESSION = 0x10,
	OFFSET_EXTENDED_SF,
	NEGATE_RA_STATE = 0x2d,
	GNU_ARGS_SIZE,
	/* These have an operand in their low bits. */
	ADVANCE_LOC = 0x40,
	OFFSET = 0x80,
	RESTORE = 0xc0,
};

enum { WORD = sizeof(uint64_t), MOST_REMEMBERED = 4, OPERAND_BITS = 0x3f };

/* Where a register is saved: so many bytes below the CFA, or one of these. */
enum { NOT_SAVED = 0, IS_UNDEFINED = 1, IS_ELSEWHERE = 2 };

struct row {
	uint64_t cfa_register, cfa_offset;
	uint64_t fp, sp, ra;
};

struct interpreter {
	uint64_t code_factor, data_factor;
	uintptr_t location;
	struct row row, initial, remembered[MOST_REMEMBERED];
	size_t depth;
};

static struct wm_cursor cursor_at(struct wm_bytes object, uintptr_t address)
{
	struct wm_cursor cur = wm_cursor_over(object.data, object.size, false);

	wm_cursor_take(&cur, address - (uintptr_t)object.data);
	return cur;
}

static uint64_t read_signed(struct wm_cursor *cur)
{
	size_t before = cur->left;
	uint64_t value = wm_cursor_varint(cur), bits = 7 * (before - cur->left);

	return bits - 1 < 63 && value >> (bits - 1) ? value - WM_BIT(bits) : value;
}

static uintptr_t read_offset(struct wm_cursor *cur)
{
	return (uintptr_t)(int32_t)wm_cursor_u32(cur);
}

/* What follows the length of a CIE or an FDE. */
static struct wm_cursor entry_at(struct wm_bytes object, uintptr_t address)
{
	struct wm_cursor cur = cursor_at(object, address);

	return wm_cursor_part(&cur, wm_cursor_u32(&cur));
}

/* The FDE of the last function that begins at or before address; 0 if there is none. */
static uintptr_t search_index(struct wm_bytes object, uintptr_t index, uintptr_t address)
{
	static const uint8_t usual[] = { 1, PC_RELATIVE | SDATA4, UDATA4, DATA_RELATIVE | SDATA4 };
	struct wm_cursor cur = cursor_at(object, index);
	const void *encodings = wm_cursor_take(&cur, sizeof(usual) + sizeof(uint32_t));
	size_t low = 0, high = wm_cursor_u32(&cur);
	const uint8_t *table = wm_cursor_take_array(&cur, high, WORD);
	uintptr_t fde = 0;

	if (cur.overrun || memcmp(encodings, usual, sizeof(usual)) != 0)
		return 0;
	while (low < high) {
		size_t middle = low + (high - low) / 2;

		cur = wm_cursor_over(table + middle * WORD, WORD, false);
		if (index + read_offset(&cur) <= address) {
			fde = index + read_offset(&cur);
			low = middle + 1;
		} else {
			high = middle;
		}
	}
	return fde;
}

/* True if the CIE is not for signal frames, and its FDEs have the usual form of address. */
static bool is_plain_augmentation(const char *letters, struct wm_cursor data)
{
	uint8_t encoding = 0;

	for (; *letters; letters++) {
		if (*letters == 'R')
			encoding = wm_cursor_u8(&data);
		else if (*letters == 'L')
			wm_cursor_u8(&data);
		else if (*letters == 'P')
			wm_cursor_take(&data, wm_cursor_u8(&data) % 8 == UDATA4 ? 4 : WORD);
		else if (*letters != 'B')
			return false;
	}
	return encoding == (PC_RELATIVE | SDATA4) && !data.overrun;
}

/* Leaves cie at its instructions. */
static bool read_cie(struct wm_cursor *cie, struct interpreter *state)
{
	uint32_t id = wm_cursor_u32(cie);
	uint8_t version = wm_cursor_u8(cie);
	const char *letters = wm_cursor_string(cie);

	state->code_factor = wm_cursor_varint(cie);
	state->data_factor = read_signed(cie);
	return !id && version <= 3 && letters[0] == 'z' && wm_cursor_varint(cie) == RA &&
	       is_plain_augmentation(letters + 1, wm_cursor_part(cie, wm_cursor_varint(cie)));
}

static void set_place(struct row *row, uint64_t number, uint64_t place)
{
	row->fp = number == FP ? place : row->fp;
	row->sp = number == SP ? place : row->sp;
	row->ra = number == RA ? place : row->ra;
}

static void save(struct interpreter *state, uint64_t number, uint64_t offset)
{
	uint64_t depth = -(offset * state->data_factor);

	set_place(&state->row, number, depth && depth % WORD == 0 ? depth : IS_ELSEWHERE);
}

static void restore(struct interpreter *state, uint64_t number)
{
	const struct row *initial = &state->initial;

	set_place(&state->row, number,
		  number == FP   ? initial->fp
		  : number == SP ? initial->sp
				 : initial->ra);
}

/* For the instructions whose first operand is a register. */
static bool step_for_register(struct interpreter *state, uint8_t opcode, struct wm_cursor *cur)
{
	uint64_t number = wm_cursor_varint(cur);

	switch (opcode) {
	case OFFSET_EXTENDED:
	case OFFSET_EXTENDED_SF:
		save(state, number,
		     opcode == OFFSET_EXTENDED ? wm_cursor_varint(cur) : read_signed(cur));
		return true;
	case RESTORE_EXTENDED:
		restore(state, number);
		return true;
	case UNDEFINED:
	case SAME_VALUE:
		set_place(&state->row, number, opcode == UNDEFINED ? IS_UNDEFINED : NOT_SAVED);
		return true;
	case REGISTER:
	case EXPRESSION: {
		uint64_t operand = wm_cursor_varint(cur);

		wm_cursor_take(cur, opcode == EXPRESSION ? operand : 0);
		set_place(&state->row, number, IS_ELSEWHERE);
		return true;
	}
	case DEF_CFA:
	case DEF_CFA_REGISTER:
		state->row.cfa_register = number;
		if (opcode == DEF_CFA)
			state->row.cfa_offset = wm_cursor_varint(cur);
		return true;
	default:
		return false;
	}
}

static bool advance(struct interpreter *state, uint64_t delta)
{
	state->location += delta * state->code_factor;
	return true;
}

/* False for an instruction that is not understood. */
static bool step(struct interpreter *state, struct wm_cursor *cur)
{
	uint8_t opcode = wm_cursor_u8(cur), operand = opcode & OPERAND_BITS;

	switch (opcode < ADVANCE_LOC ? opcode : opcode - operand) {
	case ADVANCE_LOC:
		return advance(state, operand);
	case ADVANCE_LOC1:
		return advance(state, wm_cursor_u8(cur));
	case ADVANCE_LOC2:
		return advance(state, wm_cursor_u16(cur));
	case ADVANCE_LOC4:
		return advance(state, wm_cursor_u32(cur));
	case OFFSET:
		save(state, operand, wm_cursor_varint(cur));
		return true;
	case RESTORE:
		restore(state, operand);
		return true;
	case REMEMBER_STATE:
		if (state->depth == MOST_REMEMBERED)
			return false;
		state->remembered[state->depth++] = state->row;
		return true;
	case RESTORE_STATE:
		if (!state->depth)
			return false;
		state->row = state->remembered[--state->depth];
		return true;
	case DEF_CFA_OFFSET:
		state->row.cfa_offset = wm_cursor_varint(cur);
		return true;
	case GNU_ARGS_SIZE:
		wm_cursor_varint(cur);
		return true;
	case NOP:
	case NEGATE_RA_STATE:
		return true;
	default:
		return step_for_register(state, opcode, cur);
	}
}

static bool run(struct interpreter *state, struct wm_cursor cur, uintptr_t address)
{
	while (cur.left && state->location <= address)
		if (!step(state, &cur))
			return false;
	return !cur.overrun;
}

static struct wm_frame_rule rule_of(struct row row)
{
	uint64_t fp_depth = WM_HAS_LINK_REGISTER ? row.ra + WORD : row.fp;
	bool is_plain = (row.cfa_register == SP || row.cfa_register == FP) && row.sp == NOT_SAVED &&
			(WM_HAS_LINK_REGISTER ? row.ra != NOT_SAVED : row.ra == WORD) &&
			(row.fp == NOT_SAVED || row.fp == fp_depth);

	if (row.ra == IS_UNDEFINED)
		return (struct wm_frame_rule){ WM_FRAME_ROOT };
	if (!is_plain || (row.cfa_offset | fp_depth) & ~((WM_BIT(WM_FRAME_WORDS_BITS) - 1) * WORD))
		return (struct wm_frame_rule){ WM_FRAME_ODD };
	return (struct wm_frame_rule){ row.cfa_register == SP ? WM_FRAME_SP : WM_FRAME_FP,
				       row.fp != NOT_SAVED, (uint32_t)(row.cfa_offset / WORD),
				       (uint32_t)(fp_depth / WORD) };
}

/* An address that no call left, as that of a signal's trampoline, may just follow a function. */
static bool follows_call(struct wm_bytes object, uintptr_t address)
{
	enum { BL = 0x25, CALL = 0xe8, CALL_THROUGH_GOT = 0x15ff };
	struct wm_cursor cur = cursor_at(object, address - 6);
	uint16_t opcode = wm_cursor_u16(&cur);

	return WM_HAS_LINK_REGISTER ? wm_cursor_u32(&cur) >> 26 == BL
				    : opcode >> 8 == CALL || opcode == CALL_THROUGH_GOT;
}

struct wm_frame_rule wm_frame_rule_find(struct wm_bytes object, uintptr_t index,
					uintptr_t return_address)
{
	uintptr_t call = return_address - 1, at = search_index(object, index, call);
	struct wm_cursor fde = entry_at(object, at);
	struct wm_cursor cie = entry_at(object, at + sizeof(uint32_t) - wm_cursor_u32(&fde));
	struct interpreter state = { .location = at + 2 * sizeof(uint32_t) + read_offset(&fde) };
	uint64_t size = wm_cursor_u32(&fde), within = call - state.location;

	wm_cursor_take(&fde, wm_cursor_varint(&fde));
	if (within >= size || (within + 1 == size && !follows_call(object, return_address)) ||
	    !read_cie(&cie, &state) || !run(&state, cie, call))
		return (struct wm_frame_rule){ WM_FRAME_ODD };
	state.initial = state.row;
	return run(&state, fde, call) ? rule_of(state.row) : (struct wm_frame_rule){ WM_FRAME_ODD };
}

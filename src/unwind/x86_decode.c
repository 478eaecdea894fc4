/* Finds the length of any x86 instruction, and what the few that shape frames do. */
#include "base/cursor.h"
#include "unwind/isa.h"

enum { MAX_LENGTH = 15, SP = 4, BP = 5, NO_BASE = 16, RIP = 17 };
enum { REX_B = 1, REX_X = 2, REX_R = 4, REX_W = 8 };

/*
 * What follows each opcode:   . nothing   m ModRM   b byte   w word   z word or doubleword
 *   B, Z ModRM and then b, z   v operand-sized   a address   e word and byte
 *   t, T as B, Z for TEST and as m otherwise   p it is a prefix   x it is invalid
 */
/* clang-format off */
static const char one_byte_forms[] = "mmmmbzxxmmmmbzxx" "mmmmbzxxmmmmbzxx"
				     "mmmmbzpxmmmmbzpx" "mmmmbzpxmmmmbzpx"
				     "pppppppppppppppp" "................"
				     "xxxmppppzZbB...." "bbbbbbbbbbbbbbbb"
				     "BZxBmmmmmmmmmmmm" "..........x....."
				     "aaaa....bz......" "bbbbbbbbvvvvvvvv"
				     "BBw.xxBZe.w..bx." "mmmmxxx.mmmmmmmm"
				     "bbbbbbbbzzxb...." "p.pp..tT......mm";
static const char two_byte_forms[] = "mmmmx.....xxxm.B" "mmmmmmmmmmmmmmmm"
				     "mmmmxxxxmmmmmmmm" "......x.xxxxxxxx"
				     "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm"
				     "mmmmmmmmmmmmmmmm" "BBBBmmm.mmmmmmmm"
				     "zzzzzzzzzzzzzzzz" "mmmmmmmmmmmmmmmm"
				     "...mBmxx...mBmmm" "mmmmmmmmmxBmmmmm"
				     "mmBmBBBm........" "mmmmmmmmmmmmmmmm"
				     "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmx";

/* clang-format on */

struct parts {
	bool is_64;
	uint8_t rex, map, opcode;
	bool short_operand, short_address;
	uint8_t reg;  /* ModRM's middle field */
	uint8_t base; /* its other operand: a register, or the base of an address */
	bool in_memory, indexed;
	int64_t displacement, immediate;
};

static int64_t read_signed(struct wm_cursor *cur, unsigned size)
{
	const uint8_t *bytes = wm_cursor_take(cur, size);
	uint64_t value = bytes && size && bytes[size - 1] & 0x80 ? UINT64_MAX : 0;

	while (bytes && size--)
		value = value << 8 | bytes[size];
	return (int64_t)value;
}

/* Reads prefixes and opcode, and returns the form of the rest. */
static char read_opcode(struct wm_cursor *cur, struct parts *parts)
{
	uint8_t byte;

	while (one_byte_forms[byte = wm_cursor_u8(cur)] == 'p') {
		if (byte >> 4 == 4 && !parts->is_64) { /* inc and dec */
			parts->opcode = byte;
			return '.';
		}
		parts->rex = byte >> 4 == 4 ? byte : 0;
		parts->short_operand |= byte == 0x66;
		parts->short_address |= byte == 0x67;
	}
	if (byte == 0x0f) {
		byte = wm_cursor_u8(cur);
		parts->map = byte == 0x38 ? 2 : byte == 0x3a ? 3 : 1;
		if (parts->map > 1)
			byte = wm_cursor_u8(cur);
	} else if (byte == 0xc4 || byte == 0xc5 || byte == 0x62) { /* VEX and EVEX */
		uint8_t first = wm_cursor_u8(cur);

		parts->map = byte == 0xc5 ? 1 : WM_MAX(first & 7, 1);
		wm_cursor_take(cur, byte == 0xc5 ? 0 : byte == 0xc4 ? 1 : 2);
		byte = wm_cursor_u8(cur);
	}
	parts->opcode = byte;
	if (parts->map > 1)
		return parts->map == 3 ? 'B' : 'm';
	return (parts->map ? two_byte_forms : one_byte_forms)[byte];
}

static void read_modrm(struct wm_cursor *cur, struct parts *parts)
{
	uint8_t modrm = wm_cursor_u8(cur), mode = modrm >> 6, base = modrm & 7;
	bool has_sib = mode != 3 && base == SP;

	parts->reg = (modrm >> 3 & 7) | (parts->rex & REX_R ? 8 : 0);
	parts->in_memory = mode != 3;
	if (has_sib) {
		uint8_t sib = wm_cursor_u8(cur);

		base = sib & 7;
		parts->indexed = (sib >> 3 & 7) != SP || parts->rex & REX_X;
	}
	if (mode == 0 && base == BP) {
		parts->base = has_sib || !parts->is_64 ? NO_BASE : RIP;
		parts->displacement = read_signed(cur, 4);
	} else {
		parts->base = base | (parts->rex & REX_B ? 8 : 0);
		parts->displacement = read_signed(cur, mode == 1 ? 1 : mode == 2 ? 4 : 0);
	}
}

static unsigned immediate_size(const struct parts *parts, char form)
{
	unsigned z = parts->short_operand && !(parts->rex & REX_W) ? 2 : 4;
	bool is_test = (parts->reg & 7) < 2;

	switch (form) {
	case 'b':
	case 'B':
		return 1;
	case 'w':
		return 2;
	case 'e':
		return 3;
	case 'z':
	case 'Z':
		return z;
	case 'v':
		return parts->rex & REX_W ? 8 : z;
	case 'a':
		return (parts->is_64 ? 8 : 4) >> parts->short_address;
	case 't':
		return is_test;
	case 'T':
		return is_test ? z : 0;
	default:
		return 0;
	}
}

static enum wm_flow flow_of(const struct parts *parts)
{
	uint8_t opcode = parts->opcode, variant = parts->reg & 7;

	if (parts->map)
		return parts->map == 1 && opcode >> 4 == 8 ? WM_FLOW_BRANCH : WM_FLOW_NEXT;
	if (opcode >> 4 == 7 || (opcode >= 0xe0 && opcode <= 0xe3))
		return WM_FLOW_BRANCH;
	switch (opcode) {
	case 0xc2:
	case 0xc3:
		return WM_FLOW_RETURN;
	case 0xe8:
		return WM_FLOW_CALL;
	case 0xe9:
	case 0xeb:
		return WM_FLOW_JUMP;
	case 0xcc: /* int3 */
	case 0xf4: /* hlt */
		return WM_FLOW_STOP;
	case 0xff:
		if (variant == 4)
			return parts->base == RIP ? WM_FLOW_RETURN : WM_FLOW_JUMP_INDIRECT;
		return variant == 2 ? WM_FLOW_CALL_INDIRECT : WM_FLOW_NEXT;
	default:
		return WM_FLOW_NEXT;
	}
}

static uint8_t dwarf_number(const struct parts *parts, unsigned reg)
{
	static const uint8_t first[] = { 0, 2, 1, 3, 7, 6, 4, 5 };

	if (parts->is_64 && reg < WM_COUNT(first))
		return first[reg];
	return reg < NO_BASE ? (uint8_t)reg : WM_NO_REGISTER;
}

static void note_write(enum wm_effect effect, unsigned to, unsigned from,
		       struct wm_instruction *out)
{
	out->effects |= effect | (to == SP ? WM_LOSES_SP : 0);
	out->to = (uint8_t)to;
	out->from = (uint8_t)from;
}

static bool describe_push_or_pop(const struct parts *parts, struct wm_instruction *out)
{
	uint8_t opcode = parts->opcode;
	int word = parts->is_64 ? 8 : 4;
	bool of_bp = opcode >> 4 == 5 && (opcode & 7) == BP && !(parts->rex & REX_B);

	if (opcode >> 3 == 0x50 >> 3 || opcode == 0x68 || opcode == 0x6a || opcode == 0x9c ||
	    (opcode == 0xff && (parts->reg & 7) == 6)) {
		out->sp_change = out->fp_slot = -word;
		out->effects = of_bp ? WM_STORES_FP : 0;
	} else if (opcode >> 3 == 0x58 >> 3 || opcode == 0x8f || opcode == 0x9d) {
		out->sp_change = word;
		out->effects = of_bp ? WM_LOADS_FP : 0;
		if (opcode >> 3 == 0x58 >> 3 && !of_bp)
			note_write(WM_LOADS_WORD, (opcode & 7) | (parts->rex & REX_B ? 8 : 0), SP,
				   out);
	} else if (opcode == 0xc9) { /* leave */
		out->sp_change = word;
		out->effects = WM_SETS_SP_FROM_FP | WM_LOADS_FP;
	}
	return out->sp_change;
}

/* to = from + offset */
static void describe_copy(unsigned to, unsigned from, int64_t offset, struct wm_instruction *out)
{
	out->offset = (int32_t)offset;
	if (to == SP && from == SP)
		out->sp_change = offset;
	else if (to == SP && from == BP)
		out->effects = WM_SETS_SP_FROM_FP;
	else if (to == BP && from == SP)
		out->effects = WM_SETS_FP_FROM_SP;
	else
		note_write(WM_COPIES, to, from, out);
}

static void describe_transfer(const struct parts *parts, bool loads, struct wm_instruction *out)
{
	bool on_stack = parts->base == SP && !parts->indexed;

	out->offset = out->fp_slot = (int32_t)parts->displacement;
	if (on_stack && parts->reg == BP)
		out->effects = loads ? WM_LOADS_FP : WM_STORES_FP;
	else if (loads)
		note_write(on_stack ? WM_LOADS_WORD : WM_COPIES, parts->reg, NO_BASE, out);
	else if (on_stack)
		out->effects = WM_STORES_WORD;
}

static void describe_arithmetic(const struct parts *parts, struct wm_instruction *out)
{
	enum { ADD = 0, SUB = 5, CMP = 7, XCHG = 0x87, STORE = 0x89, LOAD = 0x8b, LEA = 0x8d };
	uint8_t opcode = parts->opcode, operation = parts->reg & 7;
	bool on_sp = !parts->in_memory && parts->base == SP;
	bool moves = opcode == STORE || opcode == LOAD;

	if (opcode == LEA) {
		describe_copy(parts->reg, parts->indexed ? NO_BASE : parts->base,
			      parts->displacement, out);
	} else if (moves && !parts->in_memory) {
		describe_copy(opcode == LOAD ? parts->reg : parts->base,
			      opcode == LOAD ? parts->base : parts->reg, 0, out);
	} else if (moves) {
		describe_transfer(parts, opcode == LOAD, out);
	} else if ((opcode == 0x81 || opcode == 0x83) && !parts->in_memory && operation != CMP) {
		describe_copy(parts->base,
			      operation == ADD || operation == SUB ? parts->base : NO_BASE,
			      operation == SUB ? -parts->immediate : parts->immediate, out);
	} else if (opcode < CMP << 3 && (opcode & 7) == 1 && !parts->in_memory) {
		describe_copy(parts->base, NO_BASE, 0, out);
	} else if (opcode < CMP << 3 && (opcode & 7) == 3) {
		describe_copy(parts->reg, NO_BASE, 0, out);
	} else if (opcode == XCHG && (on_sp || parts->reg == SP)) {
		out->effects = WM_LOSES_SP;
	}
}

/* Compilers jump through a table of addresses, or add an entry to the address of its table. */
static bool is_switch(struct wm_text *text, uint64_t at, const struct parts *parts)
{
	if (parts->in_memory)
		return parts->indexed && parts->base == NO_BASE;
	struct wm_bytes before = wm_text_at(text, at - 3, 3);

	return before.size == 3 && before.data[0] >> 3 == (0x40 | REX_W) >> 3 &&
	       before.data[1] == 0x01;
}

static int64_t popped_by_return(struct wm_text *text, uint64_t at, const struct parts *parts)
{
	if (!parts->is_64)
		return 4;
	/* The PLT's head, "push GOT+8; jmp *GOT+16", leaves two words for the resolver. */
	return parts->base == RIP && wm_text_is(text, at - 6, "\xff\x35") ? 24 : 8;
}

struct wm_instruction wm_x86_decode(struct wm_text *text, uint64_t at, uint8_t word_size)
{
	struct wm_bytes bytes = wm_text_at(text, at, MAX_LENGTH);
	struct wm_cursor cur = wm_cursor_over(bytes.data, bytes.size, false);
	struct parts parts = { .is_64 = word_size == 8 };
	char form = read_opcode(&cur, &parts);

	if (strchr("mBZtT", form))
		read_modrm(&cur, &parts);
	parts.immediate = read_signed(&cur, immediate_size(&parts, form));
	if (cur.overrun || form == 'x')
		return (struct wm_instruction){};
	struct wm_instruction out = { .length = (uint8_t)(bytes.size - cur.left),
				      .flow = flow_of(&parts) };
	bool on_words = parts.is_64 ? parts.rex & REX_W : !parts.short_operand;

	out.target = at + out.length + (uint64_t)parts.immediate;
	if (out.flow == WM_FLOW_JUMP_INDIRECT && is_switch(text, at, &parts))
		out.flow = WM_FLOW_NEXT; /* where one of its cases is, in the same frame */
	else if (out.flow == WM_FLOW_RETURN)
		out.sp_change = popped_by_return(text, at, &parts);
	else if (!parts.map && !describe_push_or_pop(&parts, &out) && on_words)
		describe_arithmetic(&parts, &out);
	out.to = dwarf_number(&parts, out.to);
	out.from = dwarf_number(&parts, out.from);
	return out;
}

struct wm_instruction wm_x86_call_before(struct wm_text *text, uint64_t at, uint8_t word_size)
{
	static const uint8_t lengths[] = { 5, 2, 3, 6, 4, 7 }; /* commonest first; prefixes aside */

	for (size_t i = 0; i < WM_COUNT(lengths); i++) {
		struct wm_instruction call = wm_x86_decode(text, at - lengths[i], word_size);

		if (call.length == lengths[i] &&
		    (call.flow == WM_FLOW_CALL || call.flow == WM_FLOW_CALL_INDIRECT))
			return call;
	}
	return (struct wm_instruction){};
}

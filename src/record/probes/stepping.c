#include "record/probes/stepping.h"

#include "base/cursor.h"

enum { LONGEST_SLIDE = 16 /* instructions */ };

/* What an instruction writes: a bit for each register, by its number in x86's code, and these. */
enum {
	RAX = 1 << 0,
	RSP = 1 << 4,
	MEMORY = 1 << 16,
	ANYTHING = (2 * MEMORY - 1) & ~RSP, /* of which the decoder tells */
	NOT_QUICK = 1 << 17
};

enum { REX_R = 4, REX_B = 1, PUSH = 0x50, NOP = 0x90 };

/* The start of an x86 instruction. */
struct encoding {
	bool is_vector; /* VEX or EVEX */
	bool is_locked;
	bool has_segment; /* other than FS and GS */
	uint8_t rex;
	uint8_t map; /* of opcodes: 1 after an escape */
	uint8_t opcode;
	uint8_t modrm;
};

static bool is_among(uint8_t byte, const char *bytes)
{
	return byte && strchr(bytes, byte);
}

static struct encoding encoding_at(struct wm_code_file *file, uint64_t address)
{
	enum { LONGEST = 15, LOCK = 0xf0, REX = 0x40, ESCAPE = 0x0f };
	enum { VEX2 = 0xc5, VEX3 = 0xc4, EVEX = 0x62 };
	struct wm_bytes bytes = wm_code_file_bytes(file, address, LONGEST);
	struct wm_cursor code = wm_cursor_over(bytes.data, bytes.size, false);
	struct encoding found = {};
	uint8_t byte;

	while (is_among(byte = wm_cursor_u8(&code),
			"\x26\x2e\x36\x3e\x64\x65\x66\x67\xf0\xf2\xf3")) {
		found.is_locked |= byte == LOCK;
		found.has_segment |= byte < REX;
	}
	if ((byte & 0xf0) == REX)
		found.rex = byte, byte = wm_cursor_u8(&code);
	found.is_vector = byte == VEX2 || byte == VEX3 || byte == EVEX;
	found.map = byte == ESCAPE;
	if (found.is_vector) {
		uint8_t first = wm_cursor_u8(&code);

		found.map = byte == VEX2 ? 1 : first & 7;
		wm_cursor_take(&code, byte == VEX2 ? 0 : byte == VEX3 ? 1 : 2);
	}
	found.opcode = found.map ? wm_cursor_u8(&code) : byte;
	found.modrm = wm_cursor_u8(&code);
	return found;
}

bool wm_can_trap(struct wm_code_file *file, uint64_t address)
{
	if (!WM_PROBES_X86)
		return true;

	struct encoding code = encoding_at(file, address);
	bool is_exchange_like_nop = !code.map && code.opcode == NOP && code.rex & REX_B;

	return !code.is_vector && !code.is_locked && !code.has_segment && !is_exchange_like_nop &&
	       wm_code_file_decode(file, address).flow != WM_FLOW_STOP;
}

bool wm_needs_stepping(struct wm_code_file *file, uint64_t address)
{
	struct wm_instruction instruction = wm_code_file_decode(file, address);
	struct wm_bytes code = wm_code_file_bytes(file, address, instruction.length);

	if (instruction.flow == WM_FLOW_BRANCH || instruction.flow == WM_FLOW_JUMP ||
	    instruction.flow == WM_FLOW_CALL)
		return false;
	if (!WM_PROBES_X86 || !code.size)
		return instruction.flow == WM_FLOW_NEXT;
	return code.data[0] != NOP && !(code.size <= 2 && instruction.sp_change < 0 &&
					(code.data[code.size - 1] & ~7) == PUSH);
}

/*
 * What each opcode writes:   f only flags   m ModRM's operand   c the same, unless it compares
 *   r ModRM's register   o the register in the opcode   a RAX   ? other things   . it is not quick
 */
/* clang-format off */
static const char one_byte_writes[] = "?m?raa..?m?raa.." "?m?raa..?m?raa.."
				      "?m?raa..?m?raa.." "?m?raa..ffffff.."
				      "................" "........????????"
				      "...r.....r.r...." "................"
				      "?c.cff..?m?r.r.." "........a?......"
				      "........ff......" "????????oooooooo"
				      "?m....?m........" "?m?m............"
				      "................" "......??........";
static const char two_byte_writes[] = "................" "??.............f"
				      "........??......" "................"
				      "rrrrrrrrrrrrrrrr" "????????????????"
				      "????????????????" "???????.....????"
				      "................" "????????????????"
				      "...............r" "......rr......rr"
				      "................" "................"
				      "...............?" "................";
/* clang-format on */

static uint32_t writes_of_vector(struct encoding code)
{
	enum { ZERO_UPPER = 0x77 }; /* it has no operands */
	/* Moves, plain arithmetic and clearing. Some others write a general register. */
	bool is_plain =
		code.map == 1 &&
		is_among(code.opcode, "\x10\x11\x28\x29\x57\x58\x59\x5c\x6e\x6f\x77\x7f\xef");

	return !is_plain                                           ? ANYTHING
	       : code.modrm >> 6 == 3 || code.opcode == ZERO_UPPER ? 0
								   : MEMORY;
}

static uint32_t writes_of(struct encoding code)
{
	enum { CMP = 7 };

	if (code.is_vector || code.is_locked)
		return code.is_vector ? writes_of_vector(code) : ANYTHING;

	char kind = (code.map ? two_byte_writes : one_byte_writes)[code.opcode];
	unsigned modrm = code.modrm, middle = modrm >> 3 & 7, high = code.rex & REX_B ? 8 : 0;

	if (kind == 'f' || (kind == 'c' && middle == CMP))
		return 0;
	if (kind == 'm' || kind == 'c')
		return modrm >> 6 == 3 ? 1U << ((modrm & 7) + high) : MEMORY;
	if (kind == 'r')
		return 1U << (middle + (code.rex & REX_R ? 8 : 0));
	if (kind == 'o')
		return 1U << ((code.opcode & 7) + high);
	return kind == 'a' ? RAX : kind == '?' ? ANYTHING : NOT_QUICK;
}

static bool can_pass(struct wm_code_file *file, uint64_t at,
		     const struct wm_instruction *instruction, uint32_t kept)
{
	uint32_t writes = writes_of(encoding_at(file, at)) | (instruction->sp_change ? RSP : 0);

	return instruction->flow == WM_FLOW_NEXT && !(writes & (kept | NOT_QUICK)) &&
	       !(instruction->effects & (WM_LOSES_SP | WM_SETS_SP_FROM_FP));
}

/* To the first place that meets the goal, if the way leaves alone what must be kept. */
static struct wm_slide slide(struct wm_code_file *file, uint64_t from, uint32_t kept,
			     enum wm_slide_goal goal)
{
	struct wm_slide way = { from };
	struct wm_range bounds = {};

	if (WM_PROBES_X86)
		wm_code_file_bounds(file, from, &bounds);
	for (size_t i = 0; i < LONGEST_SLIDE; i++) {
		struct wm_instruction instruction = wm_code_file_decode(file, way.to);

		if (wm_can_trap(file, way.to) &&
		    (goal == WM_SAFE_PLACE || !wm_needs_stepping(file, way.to)))
			return way;
		if (way.to + instruction.length >= bounds.end ||
		    !can_pass(file, way.to, &instruction, kept))
			break;
		way.to += instruction.length;
		way.sp_change += (int32_t)instruction.sp_change;
	}
	return (struct wm_slide){};
}

struct wm_slide wm_slide_landing(struct wm_code_file *file, uint64_t landing,
				 enum wm_slide_goal goal)
{
	struct wm_slide way = slide(file, landing, 0, goal);

	return way.to ? way : slide(file, landing, 0, WM_SAFE_PLACE);
}

static uint32_t needed_by(const struct wm_bpf_hook *hook)
{
	/* By their places among the saved registers. */
	static const uint8_t numbers[] = { 15, 14, 13, 12, 5, 3, 11, 10, 9, 8, 0, 1, 2, 6, 7 };
	uint32_t needed = RSP;

	for (size_t i = 0; i < WM_HOOK_OPERANDS; i++) {
		const struct wm_bpf_operand *operand = &hook->operands[i];

		if (operand->base && operand->base <= WM_COUNT(numbers))
			needed |= 1U << numbers[operand->base - 1];
		if (operand->in_memory || operand->is_text)
			needed |= MEMORY;
	}
	return needed;
}

uint64_t wm_slide_point(struct wm_code_file *file, uint64_t point, const struct wm_bpf_hook *hook,
			enum wm_slide_goal goal)
{
	/* A store may hand work to another thread, whose hit would then come before this one. */
	uint32_t kept = needed_by(hook) | (goal == WM_CHEAP_PLACE ? MEMORY : 0);
	uint64_t place = slide(file, point, kept, goal).to;

	if (place == point || (place && !wm_is_jumped_into(file, point + 1, place)))
		return place;
	return goal == WM_CHEAP_PLACE ? wm_slide_point(file, point, hook, WM_SAFE_PLACE) : 0;
}

bool wm_is_jumped_into(struct wm_code_file *file, uint64_t first, uint64_t last)
{
	struct wm_range bounds;

	if (!wm_code_file_bounds(file, first, &bounds))
		return true;
	for (uint64_t at = bounds.start; at < bounds.end;) {
		struct wm_instruction instruction = wm_code_file_decode(file, at);

		if (!instruction.length ||
		    ((instruction.flow == WM_FLOW_JUMP || instruction.flow == WM_FLOW_BRANCH) &&
		     instruction.target >= first && instruction.target <= last))
			return true;
		at += instruction.length;
	}
	return false;
}

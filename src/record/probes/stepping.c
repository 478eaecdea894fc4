#include "record/probes/stepping.h"

#include "base/cursor.h"

enum { IS_X86 = WM_ARCH_HOST != WM_ARCH_ARM64, LONGEST_SLIDE = 16 /* instructions */ };

/* What an instruction writes: a bit for each register, by its number in x86's code, and these. */
enum {
	RAX = 1 << 0,
	RSP = 1 << 4,
	MEMORY = 1 << 16,
	ANYTHING = 2 * MEMORY - 1,
	NOT_QUICK = 1 << 17
};

bool wm_needs_stepping(struct wm_code_file *file, uint64_t address)
{
	enum { PUSH = 0x50, NOP = 0x90 };
	struct wm_instruction instruction = wm_code_file_decode(file, address);
	struct wm_bytes code = wm_code_file_bytes(file, address, instruction.length);

	if (instruction.flow == WM_FLOW_BRANCH || instruction.flow == WM_FLOW_JUMP ||
	    instruction.flow == WM_FLOW_CALL)
		return false;
	if (!IS_X86 || !code.size)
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
static const char two_byte_writes[] = "................" "??.............."
				      "........??......" "................"
				      "rrrrrrrrrrrrrrrr" "????????????????"
				      "????????????????" "???????.....????"
				      "................" "????????????????"
				      "...............r" "......rr......rr"
				      "................" "................"
				      "...............?" "................";
/* clang-format on */

static uint32_t writes_of(struct wm_code_file *file, uint64_t address)
{
	enum { FS = 0x64, SHORT = 0x66, REX = 0x40, REX_R = 4, REX_B = 1, ESCAPE = 0x0f, CMP = 7 };
	struct wm_bytes bytes = wm_code_file_bytes(file, address, 5);
	struct wm_cursor code = wm_cursor_over(bytes.data, bytes.size, false);
	uint8_t opcode = wm_cursor_u8(&code), rex = 0;

	if (opcode == FS || opcode == SHORT)
		opcode = wm_cursor_u8(&code);
	if ((opcode & 0xf0) == REX)
		rex = opcode, opcode = wm_cursor_u8(&code);

	char kind =
		opcode == ESCAPE ? two_byte_writes[wm_cursor_u8(&code)] : one_byte_writes[opcode];
	unsigned modrm = wm_cursor_u8(&code), middle = modrm >> 3 & 7, high = rex & REX_B ? 8 : 0;

	if (kind == 'f' || (kind == 'c' && middle == CMP))
		return 0;
	if (kind == 'm' || kind == 'c')
		return modrm >> 6 == 3 ? 1U << ((modrm & 7) + high) : MEMORY;
	if (kind == 'r')
		return 1U << (middle + (rex & REX_R ? 8 : 0));
	if (kind == 'o')
		return 1U << ((opcode & 7) + high);
	return kind == 'a' ? RAX : kind == '?' ? ANYTHING : NOT_QUICK;
}

/* Gives the address itself if there is no way on that leaves alone what must be kept. */
static uint64_t slide(struct wm_code_file *file, uint64_t address, uint32_t kept,
		      int32_t *sp_change)
{
	struct wm_range bounds;
	uint64_t at = address;
	int64_t change = 0;

	if (!IS_X86 || !wm_code_file_bounds(file, address, &bounds))
		return address;
	for (size_t i = 0; i < LONGEST_SLIDE && at < bounds.end; i++) {
		struct wm_instruction instruction = wm_code_file_decode(file, at);

		if (!wm_needs_stepping(file, at)) {
			*sp_change = (int32_t)change;
			return at;
		}
		if (instruction.flow != WM_FLOW_NEXT || writes_of(file, at) & (kept | NOT_QUICK) ||
		    instruction.effects & (WM_LOSES_SP | WM_SETS_SP_FROM_FP))
			break;
		change += instruction.sp_change;
		at += instruction.length;
	}
	return address;
}

uint32_t wm_slide_landing(struct wm_code_file *file, uint64_t landing, int32_t *sp_change)
{
	return (uint32_t)(slide(file, landing, 0, sp_change) - landing);
}

uint64_t wm_slide_entry(struct wm_code_file *file, uint64_t entry, const struct wm_bpf_hook *hook)
{
	/* By their places among the saved registers. */
	static const uint8_t numbers[] = { 15, 14, 13, 12, 5, 3, 11, 10, 9, 8, 0, 1, 2, 6, 7 };
	uint32_t kept = RSP | MEMORY;

	for (size_t i = 0; i < WM_HOOK_OPERANDS; i++)
		if (hook->operands[i].base && hook->operands[i].base <= WM_COUNT(numbers))
			kept |= 1U << numbers[hook->operands[i].base - 1];

	/* Go's assembly may use the goroutine's register for anything. */
	uint64_t site = hook->is_go ? entry : slide(file, entry, kept, &(int32_t){ 0 });

	return site == entry || wm_is_jumped_into(file, entry + 1, site) ? entry : site;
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

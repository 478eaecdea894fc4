#include "object/elf/branches.h"

enum { LONGEST = 6 };

static bool read_code(struct wm_elf *elf, uint64_t address, uint8_t *code, size_t size)
{
	wm_vec_each(segment, &elf->segments)
		if (segment->p_type == PT_LOAD && address - segment->p_vaddr < segment->p_filesz)
			return wm_elf_read(elf, address - segment->p_vaddr + segment->p_offset,
					   code, size) == 0;
	return false;
}

static uint32_t word_in(const uint8_t *code)
{
	return code[0] | (uint32_t)code[1] << 8 | (uint32_t)code[2] << 16 | (uint32_t)code[3] << 24;
}

static uint64_t x86_target(const uint8_t *code, uint64_t end, unsigned length)
{
	if (length == 2 && (code[0] == 0xeb || code[0] >> 4 == 7))
		return end + (uint64_t)(int8_t)code[1];
	if ((length == 5 && (code[0] == 0xe8 || code[0] == 0xe9)) ||
	    (length == 6 && code[0] == 0x0f && code[1] >> 4 == 8))
		return end + (uint64_t)(int32_t)word_in(code + length - 4);
	return length == 6 && code[0] == 0xff && code[1] == 0x15 ? WM_TARGET_UNTOLD : 0;
}

static uint64_t arm64_target(uint32_t word, uint64_t at)
{
	bool fits = (word >> 26 & 0x1f) == 5; /* b, bl */

	return fits && at % 4 == 0 ? at + (uint64_t)((int32_t)(word << 6) >> 4) : 0;
}

/* code holds the instruction. */
static uint64_t decode(const struct wm_elf *elf, const uint8_t *code, uint64_t end, unsigned length)
{
	switch (elf->header.e_machine) {
	case EM_X86_64:
	case EM_386:
		return x86_target(code, end, length);
	case EM_AARCH64:
		return length == 4 ? arm64_target(word_in(code), end - 4) : 0;
	default:
		return WM_TARGET_UNTOLD;
	}
}

uint64_t wm_branch_target(struct wm_elf *elf, uint64_t end, unsigned length)
{
	uint8_t code[LONGEST];

	return length <= LONGEST && read_code(elf, end - length, code, length)
		       ? decode(elf, code, end, length)
		       : WM_TARGET_UNTOLD;
}

uint64_t wm_call_target(struct wm_elf *elf, uint64_t address)
{
	static const unsigned lengths[] = { 5, 4, 6 };
	uint8_t code[LONGEST];
	uint64_t target = 0;

	if (!read_code(elf, address + 1 - LONGEST, code, LONGEST))
		return WM_TARGET_UNTOLD;
	for (size_t i = 0; i < WM_COUNT(lengths) && !target; i++)
		target = decode(elf, code + LONGEST - lengths[i], address + 1, lengths[i]);
	return target;
}

#include "object/elf/branches.h"

enum { LONGEST = 6, BLOCK = 2048 };

/* It runs on into the next, so that no instruction is split. */
struct wm_code_block {
	uint64_t key; /* its offset in the file */
	const uint8_t *bytes;
	size_t size; /* 0 if it cannot be read */
};

void wm_branch_reader_free(struct wm_branch_reader *reader)
{
	wm_table_free(&reader->blocks);
	wm_arena_free(&reader->arena);
}

static const struct wm_code_block *block_at(struct wm_branch_reader *reader, uint64_t start)
{
	struct wm_elf *elf = reader->elf;
	struct wm_code_block *block = wm_table_put(&reader->blocks, &start);

	if (block && block->bytes)
		return block;

	size_t size = WM_MIN((uint64_t)elf->status.st_size - start, (uint64_t)BLOCK + LONGEST);
	uint8_t *bytes = block ? wm_arena_alloc(&reader->arena, size) : NULL;

	elf->out_of_memory |= !bytes;
	if (!bytes)
		return NULL;
	*block = (struct wm_code_block){ start, bytes,
					 wm_elf_read(elf, start, bytes, size) == 0 ? size : 0 };
	return block;
}

/* NULL if it cannot be read. */
static const uint8_t *code_at(struct wm_branch_reader *reader, uint64_t address, size_t size)
{
	uint64_t offset = wm_elf_offset(reader->elf, address), into = offset % BLOCK;
	const struct wm_code_block *block = offset < (uint64_t)reader->elf->status.st_size
						    ? block_at(reader, offset - into)
						    : NULL;

	return block && into + size <= block->size ? block->bytes + into : NULL;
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

uint64_t wm_branch_target(struct wm_branch_reader *reader, uint64_t end, unsigned length)
{
	const uint8_t *code = length <= LONGEST ? code_at(reader, end - length, length) : NULL;

	return code ? decode(reader->elf, code, end, length) : WM_TARGET_UNTOLD;
}

uint64_t wm_call_target(struct wm_branch_reader *reader, uint64_t address)
{
	static const unsigned lengths[] = { 5, 4, 6 };
	const uint8_t *code = code_at(reader, address + 1 - LONGEST, LONGEST);
	uint64_t target = 0;

	if (!code)
		return WM_TARGET_UNTOLD;
	for (size_t i = 0; i < WM_COUNT(lengths) && !target; i++)
		target = decode(reader->elf, code + LONGEST - lengths[i], address + 1, lengths[i]);
	return target;
}

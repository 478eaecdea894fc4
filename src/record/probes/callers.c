#include "record/probes/callers.h"

#include "record/probes/exits.h"

/* Where the bytes at an address return to if they are a direct call of the function; else 0. */
static uint64_t landing_of(struct wm_cursor code, uint64_t address, uint64_t function)
{
	enum { X86_CALL = 0xe8, X86_CALL_SIZE = 5, ARM64_BL = 0x25, ARM64_SIZE = 4 };

	if (WM_PROBES_X86 && wm_cursor_u8(&code) != X86_CALL)
		return 0;

	uint32_t word = wm_cursor_u32(&code);

	if (WM_PROBES_X86)
		return address + X86_CALL_SIZE + (uint64_t)(int32_t)word == function
			       ? address + X86_CALL_SIZE
			       : 0;
	return word >> 26 == ARM64_BL && address + (uint64_t)((int32_t)(word << 6) >> 4) == function
		       ? address + ARM64_SIZE
		       : 0;
}

int wm_find_landings(struct wm_code_file *file, uint64_t function, size_t most,
		     wm_u64_vec *landings)
{
	struct wm_elf_section_entry *section = wm_elf_section_at(file->elf, function);
	struct wm_bytes text = wm_elf_contents(file->elf, section);

	for (size_t at = 0; at < text.size && landings->count <= most; at++) {
		uint64_t address = section->header.sh_addr + at;
		uint64_t landing = landing_of(wm_cursor_over(text.data + at, text.size - at, false),
					      address, function);

		if (landing && wm_begins_instruction(file, address) &&
		    !wm_vec_push(landings, landing))
			return -ENOMEM;
	}
	return 0;
}

bool wm_is_pointed_at(struct wm_code_file *file, uint64_t function)
{
	/* Code at a fixed address may have only the lower half. */
	size_t size = file->elf->header.e_type == ET_EXEC ? sizeof(uint32_t) : sizeof(function);

	wm_vec_each(section, &file->elf->sections) {
		struct wm_bytes bytes = section->header.sh_flags & SHF_ALLOC
						? wm_elf_contents(file->elf, section)
						: (struct wm_bytes){};

		if (bytes.size && memmem(bytes.data, bytes.size, &function, size))
			return true;
	}
	return false;
}

static bool goes_to(struct wm_code_file *file, uint64_t address, uint64_t function)
{
	struct wm_instruction jump = wm_code_file_decode(file, address);

	return (jump.flow == WM_FLOW_JUMP || jump.flow == WM_FLOW_BRANCH ||
		jump.flow == WM_FLOW_CALL) &&
	       jump.target == function && wm_begins_instruction(file, address);
}

/* A distance is the last field of its instruction, and counts from the end of that. */
static size_t count_in(struct wm_code_file *file, struct wm_elf_section_entry *section,
		       uint64_t function)
{
	enum { SHORT_JUMP_SIZE = 2, JUMP_SIZE = 5 };
	struct wm_bytes code = wm_elf_contents(file->elf, section);
	size_t count = 0;

	for (size_t size = SHORT_JUMP_SIZE; size <= code.size; size++) {
		uint64_t end = section->header.sh_addr + size;
		int32_t distance;

		count += end + (uint64_t)(int8_t)code.data[size - 1] == function &&
			 goes_to(file, end - SHORT_JUMP_SIZE, function);
		if (size < sizeof(distance))
			continue;
		memcpy(&distance, code.data + size - sizeof(distance), sizeof(distance));
		/* The padding before a function ends in zeros. */
		count += end + (uint64_t)distance == function &&
			 (distance || goes_to(file, end - JUMP_SIZE, function));
	}
	return count;
}

size_t wm_count_references(struct wm_code_file *file, uint64_t function)
{
	size_t count = 0;

	wm_vec_each(section, &file->elf->sections)
		if (section->header.sh_flags & SHF_EXECINSTR)
			count += count_in(file, section, function);
	return count;
}

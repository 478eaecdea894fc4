/*
 * Opens the input as an ELF file, names its code and its tail calls, and unwinds from it with the
 * input as the stack. Any other input is searched as perf's copy of kallsyms.
 */
#include <stdio.h>
#include <sys/mman.h>

#include "base/os/file.h"
#include "object/call_path.h"
#include "object/demangle/demangle.h"
#include "object/dwarf/dwarf.h"
#include "object/elf/elf_file.h"
#include "object/kernel/kallsyms_copy.h"
#include "unwind/unwind.h"

enum { QUESTIONS = 200, STACKS = 40, STACK_POINTER = 0x7000000, MOST_REGISTERS = 64 };

/* The padding in the file's header says how its sections are read. */
enum { READ_WHOLE = 1, READ_UNPREPARED = 2 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void prepare(struct wm_object *object, const GElf_Phdr *segment)
{
	WM_AUTO_VEC wm_u64_vec offsets = {};
	struct wm_dwarf *dwarf;

	/* Only for the later half, so that other questions must go back. */
	for (uint64_t i = QUESTIONS / 2; i < QUESTIONS; i++)
		if (!wm_vec_push(&offsets,
				 segment->p_offset + i * (segment->p_filesz / QUESTIONS + 1)))
			return;
	if (wm_object_is_large(object) >= 0 && wm_object_dwarf(object, &dwarf) == 0 && dwarf)
		wm_object_prepare(object, &offsets);
}

static void ask_about_calls(struct wm_object *object, const GElf_Phdr *segment)
{
	uint64_t step = segment->p_filesz / QUESTIONS + 1;
	struct wm_call_path path;

	for (uint64_t i = 0; i < QUESTIONS; i++) {
		struct wm_call_end caller = { object, segment->p_offset + i * step };
		struct wm_call_end callee = { object,
					      segment->p_offset + i * 7 % QUESTIONS * step };
		struct wm_call_sites sites;
		struct wm_dwarf *dwarf;

		wm_call_path_find(caller, callee, true, &path);
		if (wm_object_dwarf(object, &dwarf) == 0 && dwarf)
			wm_dwarf_call_sites(dwarf, segment->p_vaddr + i * step,
					    i % 2 ? WM_SITES_OF_CALLS : WM_SITES_OF_JUMPS, &sites);
	}
}

static void ask_about(struct wm_object *object, const GElf_Phdr *segment)
{
	WM_AUTO_OUT struct wm_out out = WM_OUT_MEMORY;
	uint64_t step = segment->p_filesz / QUESTIONS + 1;
	struct wm_place place;

	for (uint64_t i = 0; i < QUESTIONS; i++) {
		if (wm_object_describe(object, segment->p_offset + i * step, WM_WANT_LINES,
				       &place) < 0)
			return;
		for (uint32_t depth = 0; depth < place.depth; depth++) {
			out.size = 0;
			wm_demangle(place.frames[depth].function,
				    i % 2 ? WM_NAME_FULL : WM_NAME_SHORT, &out);
			wm_out_text(&out, place.frames[depth].file ?: "");
		}
	}
}

/* The whole file is mapped at address 0. */
static bool find_code(void *object, uint64_t address, struct wm_code *code)
{
	*code = (struct wm_code){ object, address };
	return address < STACK_POINTER;
}

/* The registers of a thread at pc, of which all the others point into its stack. */
static void fill_registers(enum wm_arch arch, uint64_t pc, uint64_t *regs)
{
	int pc_bit = arch == WM_ARCH_ARM64 ? 32 : 8;

	for (uint64_t mask = wm_unwind_regs_mask(arch); mask; mask &= mask - 1)
		*regs++ = __builtin_ctzll(mask) == pc_bit ? pc : STACK_POINTER;
}

static void unwind_from(struct wm_object *object, const GElf_Phdr *segment, struct wm_bytes stack)
{
	enum wm_arch arch =
		wm_object_machine(object) == EM_AARCH64 ? WM_ARCH_ARM64 : WM_ARCH_X86_64;
	uint64_t regs[MOST_REGISTERS], step = (segment->p_filesz / STACKS + 4) & ~UINT64_C(3);
	struct wm_snapshot snapshot = { arch, wm_unwind_regs_mask(arch), regs, stack };
	struct wm_code_map map = { 1, find_code, object };
	struct wm_unwinder *unwinder;
	struct wm_unwound unwound;

	if (wm_unwinder_create(&unwinder) < 0)
		return;
	for (uint64_t i = 0; i < STACKS; i++) {
		fill_registers(arch, segment->p_offset + i * step, regs);
		if (wm_unwind(unwinder, &snapshot, &map, &unwound) == 0 &&
		    unwound.count > WM_MAX_FRAMES)
			abort();
	}
	wm_unwinder_free(unwinder);
}

/* Asks about the addresses around the one on each line. */
static void search_kallsyms(const uint8_t *data, size_t size)
{
	WM_AUTO_CLOSE int fd = memfd_create("kallsyms", 0);
	WM_AUTO_FREE char *text = strndup((const char *)data, size);
	struct wm_kallsyms_copy *copy;
	struct wm_kernel_symbol symbol;
	char path[32];

	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	if (wm_write_all(fd, data, size) < 0 || wm_kallsyms_copy_open(path, &copy) < 0)
		return;
	for (const char *line = text; line && *line; line = strchr(line + 1, '\n')) {
		uint64_t address = strtoull(line, NULL, 16) + (size_t)(line - text) % 3 - 1;

		if (wm_kallsyms_copy_find(copy, address, &symbol) > 0 &&
		    (!symbol.name[0] || (symbol.address > address && symbol.address - address > 1)))
			abort();
	}
	wm_kallsyms_copy_close(copy);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct wm_search search = {};
	struct wm_object *object;
	struct wm_error err;
	GElf_Phdr segment;

	if (wm_object_open_memory((struct wm_bytes){ data, size }, "input", &search, &object,
				  &err) < 0) {
		search_kallsyms(data, size);
		return 0;
	}
	if (data[EI_PAD] & READ_WHOLE)
		wm_object_keep_symbols(object);
	for (int i = 0; i < 16 && gelf_getphdr(wm_object_elf(object), i, &segment); i++)
		if (segment.p_type == PT_LOAD && segment.p_flags & PF_X) {
			if (!(data[EI_PAD] & READ_UNPREPARED))
				prepare(object, &segment);
			ask_about(object, &segment);
			ask_about_calls(object, &segment);
			unwind_from(object, &segment, (struct wm_bytes){ data, size });
		}
	wm_object_close(object);
	return 0;
}

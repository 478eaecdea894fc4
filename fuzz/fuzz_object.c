/* Opens the input as an ELF file, names its code, and unwinds from it with the input as the stack.
 */
#include "object/demangle/demangle.h"
#include "object/elf/elf_file.h"
#include "unwind/unwind.h"

enum { QUESTIONS = 200, STACKS = 40, STACK_POINTER = 0x7000000, MOST_REGISTERS = 64 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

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

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct wm_search search = {};
	struct wm_object *object;
	struct wm_error err;
	GElf_Phdr segment;

	if (wm_object_open_memory((struct wm_bytes){ data, size }, "input", &search, &object,
				  &err) < 0)
		return 0;
	wm_object_keep_symbols(object);
	for (int i = 0; i < 16 && gelf_getphdr(wm_object_elf(object), i, &segment); i++)
		if (segment.p_type == PT_LOAD && segment.p_flags & PF_X) {
			ask_about(object, &segment);
			unwind_from(object, &segment, (struct wm_bytes){ data, size });
		}
	wm_object_close(object);
	return 0;
}

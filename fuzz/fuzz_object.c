/* Opens the input as an ELF file and names its code. Small programs with DWARF make good seeds. */
#include "object/demangle.h"
#include "object/elf_file.h"

enum { QUESTIONS = 200 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void ask_about(struct wm_object *object, const GElf_Phdr *segment)
{
	WM_AUTO_OUT struct wm_out out = WM_OUT_MEMORY;
	uint64_t step = segment->p_filesz / QUESTIONS + 1;
	struct wm_place place;

	for (uint64_t i = 0; i < QUESTIONS; i++) {
		if (wm_object_describe(object, segment->p_offset + i * step, true, &place) < 0)
			return;
		for (uint32_t depth = 0; depth < place.depth; depth++) {
			out.size = 0;
			wm_demangle(place.frames[depth].function,
				    i % 2 ? WM_NAME_FULL : WM_NAME_SHORT, &out);
			wm_out_text(&out, place.frames[depth].file ?: "");
		}
	}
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
		if (segment.p_type == PT_LOAD && segment.p_flags & PF_X)
			ask_about(object, &segment);
	wm_object_close(object);
	return 0;
}

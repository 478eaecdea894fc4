#include "object/elf/functions.h"

#include "object/elf/cfi.h"
#include "object/elf/decompress.h"
#include "object/elf/elf_file.h"

enum { MAX_MINI_DEBUG_INFO = 256 << 20, MAX_VDSO_SIZE = 64 << 10 };

struct bounds {
	uint64_t start;
	uint64_t end;
};

static bool unwind_bounds(struct wm_functions *functions, uint64_t address, struct bounds *bounds)
{
	struct wm_cfi *cfi = wm_object_cfi(functions->object);

	return cfi && wm_cfi_function_range(cfi, address, &bounds->start, &bounds->end);
}

void wm_functions_keep(struct wm_elf *elf)
{
	const uint32_t types[] = { SHT_SYMTAB, SHT_DYNSYM };

	for (size_t i = 0; i < WM_COUNT(types); i++) {
		struct wm_elf_section_entry *section = wm_elf_section_of_type(elf, types[i]);

		wm_elf_contents(elf, section);
		wm_elf_contents(elf, wm_elf_linked(elf, section));
	}
	wm_plt_keep(elf);
	wm_elf_named(elf, ".comment");
	if (!wm_elf_section_of_type(elf, SHT_SYMTAB)) {
		wm_elf_named(elf, ".gnu_debugdata");
		wm_elf_named(elf, ".eh_frame");
	}
}

static int open_mini_debug_info(struct wm_functions *functions)
{
	struct wm_elf *elf = functions->elf;
	struct wm_bytes packed = wm_elf_named(elf, ".gnu_debugdata");
	WM_AUTO_OUT struct wm_out image = WM_OUT_MEMORY;

	if (!packed.size)
		return 0;

	int rc = wm_decompress_xz(packed, MAX_MINI_DEBUG_INFO, &image);

	if (rc == 0)
		rc = wm_elf_open_memory((struct wm_bytes){ (uint8_t *)image.data, image.size },
					elf->path, elf->warnings, &functions->mini);
	if (rc == -ENOMEM)
		return rc;
	if (rc < 0)
		wm_warn(elf->warnings, "%s: section .gnu_debugdata is damaged, and is ignored",
			elf->path);
	return 0;
}

/* In some kernels' vdso an exported function only jumps to nameless code that does its work. */
static int name_jump_targets(struct wm_functions *functions)
{
	struct wm_symtab *symtab = &functions->symtab;
	WM_AUTO_VEC WM_VEC(struct wm_symbol) bodies = {};

	wm_vec_each(symbol, &symtab->symbols) {
		struct wm_symbol body = *symbol;
		struct bounds bounds;

		body.start = wm_jump_target(functions->elf, symbol);
		const struct wm_symbol *named = wm_symtab_find(symtab, body.start);

		if (!body.start || (named && named->sized) ||
		    !unwind_bounds(functions, body.start, &bounds))
			continue;
		body.size = (uint32_t)(bounds.end - body.start);
		if (!wm_vec_push(&bodies, body))
			return -ENOMEM;
	}
	if (!wm_vec_append(&symtab->symbols, bodies.items, bodies.count))
		return -ENOMEM;
	return wm_symtab_finish(symtab);
}

static bool is_vdso(struct wm_elf *elf)
{
	struct wm_elf_section_entry *symbols = wm_elf_section_of_type(elf, SHT_DYNSYM);
	struct wm_bytes names = {};

	if (elf->status.st_size <= MAX_VDSO_SIZE)
		names = wm_elf_contents(elf, wm_elf_linked(elf, symbols));
	return names.size &&
	       memmem(names.data, names.size, "linux-vdso.so", strlen("linux-vdso.so"));
}

/* A symbol table repeats .dynsym, unless it was stripped of all but a few names. */
static bool dynsym_adds_names(struct wm_elf *elf, const struct wm_symtab *symtab)
{
	const struct wm_elf_section_entry *dynsym = wm_elf_section_of_type(elf, SHT_DYNSYM);

	return dynsym && symtab->symbols.count < dynsym->header.sh_size / sizeof(Elf64_Sym);
}

int wm_functions_load(struct wm_functions *functions, struct wm_object *object, struct wm_elf *elf,
		      struct wm_elf *debug)
{
	struct wm_symtab *symtab = &functions->symtab;

	*functions = (struct wm_functions){ .object = object, .elf = elf, .branches.elf = elf };
	if (wm_symtab_add(symtab, debug, SHT_SYMTAB) < 0)
		return -ENOMEM;
	if (!symtab->symbols.count && wm_symtab_add(symtab, elf, SHT_SYMTAB) < 0)
		return -ENOMEM;
	if (!symtab->symbols.count && open_mini_debug_info(functions) < 0)
		return -ENOMEM;
	if (dynsym_adds_names(elf, symtab) && wm_symtab_add(symtab, elf, SHT_DYNSYM) < 0)
		return -ENOMEM;
	if (wm_symtab_add(symtab, functions->mini, SHT_SYMTAB) < 0 || wm_symtab_finish(symtab) < 0)
		return -ENOMEM;
	if (is_vdso(elf))
		return name_jump_targets(functions);
	wm_icf_init(&functions->merged, symtab, elf, debug);
	return 0;
}

void wm_functions_free(struct wm_functions *functions)
{
	wm_strings_free(&functions->made_up);
	wm_branch_reader_free(&functions->branches);
	wm_plt_free(&functions->plt);
	wm_icf_free(&functions->merged);
	wm_symtab_free(&functions->symtab);
	wm_elf_close(wm_take(functions->mini));
}

/* A symbol without a size must not claim the stripped code that follows it. */
static bool reaches(struct wm_functions *functions, const struct wm_symbol *symbol,
		    uint64_t address)
{
	struct bounds bounds;

	if (symbol->sized)
		return true;
	if (unwind_bounds(functions, address, &bounds))
		return bounds.start <= symbol->start;
	return !symbol->dynamic && !unwind_bounds(functions, symbol->start, &bounds);
}

static int set_function(struct wm_place *place, const char *name, uint64_t offset)
{
	if (!name)
		return -ENOMEM;
	place->function_offset = offset;
	place->depth = 1;
	place->frames[0] = (struct wm_source_frame){ .function = name };
	return 0;
}

/* TARGET@plt, or without a target FILE+0xSTART. */
static const char *make_up_name(struct wm_functions *functions, const char *target, uint64_t start)
{
	WM_AUTO_OUT struct wm_out out = WM_OUT_MEMORY;

	wm_out_text(&out, target ?: wm_base_name(functions->elf->path));
	wm_out_text(&out, target ? "@plt" : "+0x");
	if (!target)
		wm_out_hex(&out, start, 0, '0');
	return out.error ? NULL : wm_strings_intern(&functions->made_up, wm_out_string(&out));
}

/* Each of these sections is one function, which never has unwind tables. */
static int describe_by_section(struct wm_elf *elf, uint64_t address, struct wm_place *place)
{
	const struct wm_elf_section_entry *section = wm_elf_section_at(elf, address);

	if (section && strcmp(section->name, ".init") == 0)
		return set_function(place, "_init", address - section->header.sh_addr);
	if (section && strcmp(section->name, ".fini") == 0)
		return set_function(place, "_fini", address - section->header.sh_addr);
	return 0;
}

int wm_functions_describe(struct wm_functions *functions, uint64_t address, struct wm_place *place)
{
	const struct wm_symbol *symbol = wm_symtab_find(&functions->symtab, address);
	const struct wm_stub *stub;
	struct bounds bounds;

	if (wm_plt_find(&functions->plt, functions->elf, &functions->symtab, address, &stub) < 0)
		return -ENOMEM;
	if (stub)
		return set_function(place, make_up_name(functions, stub->target, stub->start),
				    address - stub->start);
	if (symbol && reaches(functions, symbol, address))
		return set_function(place, symbol->name, address - symbol->start);
	if (unwind_bounds(functions, address, &bounds))
		return set_function(place, make_up_name(functions, NULL, bounds.start),
				    address - bounds.start);
	return describe_by_section(functions->elf, address, place);
}

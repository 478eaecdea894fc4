#include "object/elf/entries.h"

#include "base/text/suggest.h"
#include "object/demangle/demangle.h"
#include "object/elf/symtab.h"
#include "object/locate/debug_file.h"

struct finder {
	struct wm_elf *binary;
	const char *name;
	wm_u64_vec *offsets;
	struct wm_suggestion suggestion;
	struct wm_out readable;
	bool is_indirect;
};

static bool has_name(struct finder *finder, const char *symbol)
{
	size_t length = strlen(finder->name);

	if (strncmp(symbol, finder->name, length) == 0 &&
	    (!symbol[length] || symbol[length] == '@'))
		return true;
	/* These are entered from the function itself, so its calls would count twice. */
	if (strstr(symbol, ".cold") || strstr(symbol, ".part."))
		return false;
	finder->readable.size = 0;
	wm_demangle(symbol, WM_NAME_SHORT, &finder->readable);
	return strcmp(wm_out_string(&finder->readable), finder->name) == 0;
}

static int add_address(struct finder *finder, uint64_t address)
{
	wm_vec_each(segment, &finder->binary->segments) {
		uint64_t offset = address - segment->p_vaddr + segment->p_offset;

		/* A probe anywhere but in code would change the program's data. */
		if (segment->p_type == PT_LOAD && segment->p_flags & PF_X &&
		    address - segment->p_vaddr < segment->p_filesz &&
		    !wm_vec_has(finder->offsets, offset) && !wm_vec_push(finder->offsets, offset))
			return -ENOMEM;
	}
	return 0;
}

static int search_table(struct finder *finder, struct wm_elf *elf, uint32_t type)
{
	struct wm_elf_section_entry *section = wm_elf_section_of_type(elf, type);

	if (!section)
		return 0;

	struct wm_bytes table = wm_elf_contents(elf, section),
			names = wm_elf_contents(elf, wm_elf_linked(elf, section));
	size_t count = table.size / (elf->is_64 ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym));
	int rc = 0;

	for (size_t i = 0; i < count && rc == 0; i++) {
		GElf_Sym entry = wm_symtab_entry(elf, table, i);
		const char *symbol = wm_elf_string(names, entry.st_name);
		unsigned kind = GELF_ST_TYPE(entry.st_info);

		if (entry.st_shndx == SHN_UNDEF || (kind != STT_FUNC && kind != STT_GNU_IFUNC))
			continue;
		if (!has_name(finder, symbol))
			wm_suggest(&finder->suggestion, symbol);
		else if (kind == STT_GNU_IFUNC)
			finder->is_indirect = true;
		else
			rc = add_address(finder, entry.st_value);
	}
	return rc;
}

int wm_find_entries(struct wm_elf *elf, const struct wm_search *search, const char *name,
		    wm_u64_vec *offsets, struct wm_error *err)
{
	struct finder finder = { elf, name, offsets, { .typed = name }, WM_OUT_MEMORY };
	WM_AUTO_ELF struct wm_elf *debug = NULL;

	if (search && !wm_elf_section_of_type(elf, SHT_SYMTAB) &&
	    wm_find_debug_file(elf, search, &debug) == -ENOMEM)
		return -ENOMEM;

	int rc = search_table(&finder, debug ?: elf, SHT_SYMTAB)
			 ?: search_table(&finder, elf, SHT_DYNSYM);

	wm_out_free(&finder.readable);
	if (rc < 0)
		return rc;
	if (finder.is_indirect)
		return wm_fail(err, EINVAL,
			       "the symbol only chooses among versions for different CPUs; name "
			       "the one that a report shows");
	if (offsets->count)
		return 0;
	if (finder.suggestion.best)
		return wm_fail(err, ENOENT, "%s has no such function; did you mean '%s'?",
			       elf->path, finder.suggestion.best);
	return wm_fail(err, ENOENT,
		       "%s has no such function: it may be inlined, stripped, or in a library",
		       elf->path);
}

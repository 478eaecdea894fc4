#include "record/probes/code_file.h"

#include <ctype.h>
#include <fcntl.h>

#include "object/demangle/demangle.h"
#include "object/elf/cfi.h"
#include "object/elf/elf_file.h"
#include "object/elf/go.h"
#include "object/locate/debug_file.h"
#include "object/object.h"

enum { GO_ALIGNMENT = 16 };

int wm_code_file_open(int fd, const char *path, struct wm_access access,
		      const struct wm_search *search, struct wm_code_file **opened)
{
	struct wm_code_file *file = calloc(1, sizeof(*file));

	if (!file) {
		close(fd);
		wm_close_at(&access.root);
		return -ENOMEM;
	}
	file->access = access;
	file->search = *search;
	file->search.target = &file->access;

	int rc = wm_elf_open(fd, path, search->warnings, &file->elf);

	if (rc == 0 && (WM_ARCH_HOST == WM_ARCH_OTHER || !file->elf->is_64 ||
			file->elf->header.e_machine != wm_host_isa()->elf_machine))
		rc = -ENOEXEC;
	if (rc < 0) {
		wm_code_file_close(file);
		return rc;
	}
	file->access.credentials = wm_lesser_rights(access.credentials, file->elf->status.st_uid,
						    file->elf->status.st_gid);
	*opened = file;
	return 0;
}

void wm_code_file_close(struct wm_code_file *file)
{
	wm_vec_free(&file->functions);
	wm_go_close(file->go);
	wm_functions_free(&file->bounds);
	wm_object_close(file->object);
	wm_elf_close(file->debug);
	wm_elf_close(file->elf);
	wm_close_at(&file->access.root);
	free(file);
}

bool wm_code_file_offset(const struct wm_code_file *file, uint64_t address, uint32_t flags,
			 uint64_t *offset)
{
	wm_vec_each(segment, &file->elf->segments) {
		*offset = address - segment->p_vaddr + segment->p_offset;
		if (segment->p_type == PT_LOAD && (segment->p_flags & flags) == flags &&
		    address - segment->p_vaddr < segment->p_filesz)
			return true;
	}
	return false;
}

/* Walks one symbol table. */
struct symbol_walk {
	struct wm_elf *elf;
	struct wm_bytes table, names;
	size_t next;
	GElf_Sym entry;
	const char *name;
};

/* elf may be NULL. */
static struct symbol_walk walk_symbols(struct wm_elf *elf, uint32_t type)
{
	struct wm_elf_section_entry *section = wm_elf_section_of_type(elf, type);

	if (!section)
		return (struct symbol_walk){};
	return (struct symbol_walk){ elf, wm_elf_contents(elf, section),
				     wm_elf_contents(elf, wm_elf_linked(elf, section)) };
}

static bool next_symbol(struct symbol_walk *walk)
{
	if (walk->next >= walk->table.size / sizeof(Elf64_Sym))
		return false;
	walk->entry = wm_symtab_entry(walk->elf, walk->table, walk->next++);
	walk->name = wm_elf_string(walk->names, walk->entry.st_name);
	return true;
}

bool wm_code_file_imports(struct wm_code_file *file, const char *const *names)
{
	for (struct symbol_walk walk = walk_symbols(file->elf, SHT_DYNSYM); next_symbol(&walk);)
		for (const char *const *name = names; *name; name++)
			if (walk.entry.st_shndx == SHN_UNDEF && strcmp(walk.name, *name) == 0)
				return true;
	return false;
}

bool wm_code_file_variable(struct wm_code_file *file, const char *name, uint64_t *address)
{
	struct symbol_walk walks[] = { walk_symbols(file->debug ?: file->elf, SHT_SYMTAB),
				       walk_symbols(file->elf, SHT_DYNSYM) };

	*address = 0;
	for (struct symbol_walk *walk = walks; walk < walks + WM_COUNT(walks); walk++) {
		while (next_symbol(walk)) {
			if (walk->entry.st_shndx == SHN_UNDEF || strcmp(walk->name, name) != 0)
				continue;
			if (*address && *address != walk->entry.st_value)
				return false;
			*address = walk->entry.st_value;
		}
	}
	return *address;
}

/* The name is NULL outside Go's code. */
static struct wm_function_symbol go_function_around(const struct wm_code_file *file,
						    uint64_t address)
{
	struct wm_place place;

	place.depth = 0;
	if (!file->go || wm_go_describe(file->go, address, WM_WANT_FUNCTION, &place) < 0 ||
	    !place.depth)
		return (struct wm_function_symbol){};
	return (struct wm_function_symbol){ address - place.function_offset,
					    place.frames[0].function };
}

bool wm_code_file_is_go(const struct wm_code_file *file, uint64_t address)
{
	return go_function_around(file, address).symbol;
}

/* Go's own table outlasts stripping. */
static bool add_go_functions(struct wm_code_file *file)
{
	const struct wm_elf_section_entry *text = wm_elf_section(file->elf, ".text");
	uint64_t size =
		text ? WM_MIN(text->header.sh_size, (uint64_t)file->elf->status.st_size) : 0;

	for (uint64_t at = 0; file->go && at < size; at += GO_ALIGNMENT) {
		uint64_t address = WM_ALIGN_UP(text->header.sh_addr + at, GO_ALIGNMENT);
		struct wm_function_symbol function = go_function_around(file, address);

		if (function.symbol && address - function.address < GO_ALIGNMENT &&
		    !wm_vec_push(&file->functions, function))
			return false;
	}
	return true;
}

static bool add_functions(struct wm_code_file *file, struct wm_elf *elf, uint32_t type)
{
	for (struct symbol_walk walk = walk_symbols(elf, type); next_symbol(&walk);) {
		unsigned kind = GELF_ST_TYPE(walk.entry.st_info);
		struct wm_function_symbol function = { walk.entry.st_value, walk.name,
						       kind == STT_GNU_IFUNC };
		uint64_t offset;

		if (walk.entry.st_shndx != SHN_UNDEF && (kind == STT_FUNC || function.is_chooser) &&
		    wm_code_file_offset(file, function.address, PF_X, &offset) &&
		    !wm_code_file_is_go(file, function.address) &&
		    !wm_vec_push(&file->functions, function))
			return false;
	}
	return true;
}

static int by_address(const void *first, const void *second)
{
	const struct wm_function_symbol *a = first, *b = second;

	return WM_COMPARE(a->address, b->address);
}

int wm_code_file_load(struct wm_code_file *file)
{
	struct wm_elf *elf = file->elf;

	if (file->object)
		return 0;

	int fd = fcntl(elf->fd, F_DUPFD_CLOEXEC, 0);
	int rc = fd < 0 ? wm_negative(-errno)
			: wm_object_open(fd, elf->path, &file->search, &file->object,
					 &(struct wm_error){});

	if (rc == 0 && !wm_elf_section_of_type(elf, SHT_SYMTAB) &&
	    wm_find_debug_file(elf, &file->search, &file->debug) == -ENOMEM)
		rc = -ENOMEM;
	rc = rc ?: wm_functions_load(&file->bounds, file->object, elf, file->debug)
		?: wm_go_open(elf, &file->go);
	if (rc < 0)
		return rc;
	file->text.object = file->object;
	if (!add_go_functions(file) || !add_functions(file, file->debug ?: elf, SHT_SYMTAB) ||
	    !add_functions(file, file->bounds.mini, SHT_SYMTAB) ||
	    !add_functions(file, elf, SHT_DYNSYM))
		return -ENOMEM;
	wm_vec_sort(&file->functions, by_address);
	return 0;
}

const char *wm_function_name(const struct wm_function_symbol *function, struct wm_out *scratch)
{
	scratch->size = 0;
	wm_demangle(function->symbol, WM_NAME_SHORT, scratch);

	const char *name = wm_out_string(scratch), *version = strchr(name, '@');

	if (version)
		scratch->size = (size_t)(version - name);
	return wm_out_string(scratch);
}

bool wm_function_is_part(const struct wm_function_symbol *function)
{
	return strstr(function->symbol, ".cold") || strstr(function->symbol, ".part.");
}

/*
 * A word that the symbol of a function with this name must hold, which spares demangling the rest:
 * the last, unless that may be abbreviated or is no identifier.
 */
static struct wm_bytes telling_word(const char *name)
{
	size_t end = strlen(name), start = end;

	while (start && (isalnum((unsigned char)name[start - 1]) || name[start - 1] == '_'))
		start--;
	if (strstr(name, "operator") || wm_starts_with(name, "std::"))
		start = end;
	return (struct wm_bytes){ (const uint8_t *)name + start, end - start };
}

int wm_code_file_find(struct wm_code_file *file, const char *name, wm_function_refs *found)
{
	WM_AUTO_OUT struct wm_out scratch = WM_OUT_MEMORY;
	struct wm_bytes word = telling_word(name);
	const struct wm_function_symbol *last = NULL;
	int rc = wm_code_file_load(file);

	wm_vec_each(function, &file->functions) {
		if ((last && last->address == function->address) ||
		    !memmem(function->symbol, strlen(function->symbol), word.data, word.size) ||
		    (strcmp(function->symbol, name) != 0 &&
		     (wm_function_is_part(function) ||
		      strcmp(wm_function_name(function, &scratch), name) != 0)))
			continue;
		if (!wm_vec_push(found, last = function))
			return -ENOMEM;
	}
	return rc ?: scratch.error;
}

const struct wm_function_symbol *wm_code_file_function_at(const struct wm_code_file *file,
							  uint64_t address)
{
	size_t before = wm_vec_count_up_to(&file->functions, address, address);

	return before && file->functions.items[before - 1].address == address
		       ? &file->functions.items[before - 1]
		       : NULL;
}

bool wm_code_file_bounds(struct wm_code_file *file, uint64_t address, struct wm_range *bounds)
{
	const struct wm_symbol *symbol = wm_symtab_find(&file->bounds.symtab, address);
	struct wm_function_symbol go = go_function_around(file, address);
	struct wm_cfi *cfi = wm_object_cfi(file->object);

	if (symbol && symbol->sized) {
		*bounds = (struct wm_range){ symbol->start, symbol->start + symbol->size };
		return true;
	}
	if (!go.symbol)
		return cfi && wm_cfi_function_range(cfi, address, &bounds->start, &bounds->end);

	size_t next = wm_vec_count_up_to(&file->functions, address, address);

	bounds->start = go.address;
	bounds->end = next < file->functions.count ? file->functions.items[next].address : 0;
	if (!bounds->end)
		for (bounds->end = address; wm_code_file_bytes(file, bounds->end, 1).size &&
					    wm_code_file_is_go(file, bounds->end);)
			bounds->end++;
	return true;
}

struct wm_instruction wm_code_file_decode(struct wm_code_file *file, uint64_t address)
{
	struct wm_instruction instruction = {};
	uint64_t offset;

	if (wm_code_file_offset(file, address, PF_X, &offset)) {
		instruction = wm_host_isa()->decode(&file->text, offset);
		instruction.target += address - offset;
	}
	return instruction;
}

struct wm_bytes wm_code_file_bytes(struct wm_code_file *file, uint64_t address, size_t size)
{
	uint64_t offset;

	return wm_code_file_offset(file, address, PF_X, &offset)
		       ? wm_text_at(&file->text, offset, size)
		       : (struct wm_bytes){};
}

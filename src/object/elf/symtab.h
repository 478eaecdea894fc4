/* The functions that ELF symbol tables name, merged and sorted, with one name for each address. */
#pragma once

#include "base/arena.h"
#include "base/table.h"
#include "object/elf/elf_reader.h"

struct wm_symbol {
	uint64_t start;
	const char *name;
	uint32_t size;  /* for a symbol without one, the most that it can be */
	uint32_t outer; /* the index of a symbol that holds this one's start, or WM_NONE */
	bool sized;
	bool global;
	bool weak;      /* or the resolver of an indirect function */
	bool is_static; /* in its source, rather than hidden by the linker */
	bool dynamic;   /* from .dynsym, which says nothing of the code between its symbols */
};

/* Zero-initialised is empty. Names point into the files, which must outlive the table. */
struct wm_symtab {
	WM_VEC(struct wm_symbol) symbols;
	WM_VEC(struct wm_symbol)
	aliases; /* those that lost to one of the above, in the same order */
	WM_TABLE(struct wm_symbol_name {
		uint64_t key; /* a hash */
		uint64_t start;
		bool global;
		bool ambiguous;
	}) by_name; /* made on first use */
	struct wm_arena arena;
};

/* One entry of a symbol section, of either class. */
GElf_Sym wm_symtab_entry(const struct wm_elf *elf, struct wm_bytes table, size_t index);

/* Adds the code symbols of elf's SHT_SYMTAB or SHT_DYNSYM section. elf may be NULL. */
int wm_symtab_add(struct wm_symtab *symtab, struct wm_elf *elf, uint32_t type);
/* The name of the variable that holds an address, and its start; or NULL. It searches every symbol.
 */
const char *wm_symtab_find_variable(struct wm_elf *elf, uint32_t type, uint64_t address,
				    uint64_t *start);
/* The address of a name in .dynsym, or 0. This too searches every symbol. */
uint64_t wm_symtab_find_exported(struct wm_elf *elf, const char *name);
/* Comes after the last addition and before the first search. */
int wm_symtab_finish(struct wm_symtab *symtab);
void wm_symtab_free(struct wm_symtab *symtab);

const struct wm_symbol *wm_symtab_find(const struct wm_symtab *symtab, uint64_t address);
/* *found is NULL if nothing has this name. A public function hides private ones. */
int wm_symtab_find_name(struct wm_symtab *symtab, const char *name,
			const struct wm_symbol_name **found);

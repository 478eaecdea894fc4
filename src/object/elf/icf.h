/*
 * Identical code folding: functions that the linker (--icf) or the compiler merged. Their symbols
 * then share an address, as those of aliases do; but any of them may be the one that was called.
 */
#pragma once

#include "base/strings.h"
#include "object/elf/symtab.h"

struct wm_icf_group {
	uint64_t key;      /* the address */
	const char *label; /* names them all, for when nothing tells which ran */
	uint32_t first, count;
	bool differ; /* in more than parameters, so that they have other sources */
};

/* Zero-initialised is of a file in which nothing is merged. */
struct wm_icf {
	const struct wm_symtab *symtab;
	bool by_linker; /* else only the compiler can have */
	WM_TABLE(struct wm_icf_group) groups;
	WM_VEC(struct wm_icf_name {
		const char *symbol;
		const char *full; /* both demangled, and interned */
		const char *brief;
	}) names;
	struct wm_strings strings;
};

/* debug may be NULL. symtab must be finished, and outlive merged. */
void wm_icf_init(struct wm_icf *merged, const struct wm_symtab *symtab, struct wm_elf *elf,
		 struct wm_elf *debug);
void wm_icf_free(struct wm_icf *merged);

/* The functions that start at an address. Their count is 0 unless there are several. */
int wm_icf_at(struct wm_icf *merged, uint64_t start, struct wm_icf_group *group);
/* Which of them, from 1, goes by a name from DWARF or a symbol table; 0 if none does. */
int wm_icf_choose(struct wm_icf *merged, struct wm_icf_group group, const char *name);

/*
 * Names for code that only passes control on, found by decoding it on x86-64 and arm64: the
 * stubs of the procedure linkage table, and the vdso's entry points.
 */
#pragma once

#include "object/elf/symtab.h"

struct wm_stub {
	uint64_t start;
	uint64_t end;
	uint64_t slot;      /* the address in the GOT that it jumps through */
	const char *target; /* NULL if unknown */
	bool is_imported;   /* this file does not define it, whatever private names it has */
};

/* Zero-initialised is empty. */
struct wm_plt {
	WM_VEC(struct wm_stub) stubs;
	bool decoded;
};

/* Reads the sections that wm_plt_find needs, unless they are large. */
void wm_plt_keep(struct wm_elf *elf);
/* The stub at address, if any. symtab names the targets that are chosen at run time (IFUNC). */
int wm_plt_find(struct wm_plt *plt, struct wm_elf *elf, const struct wm_symtab *symtab,
		uint64_t address, const struct wm_stub **stub);
void wm_plt_free(struct wm_plt *plt);

/* Where a function goes that does nothing but jump; 0 for any other. */
uint64_t wm_jump_target(struct wm_elf *elf, const struct wm_symbol *function);

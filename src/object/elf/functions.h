/*
 * Which function holds an address, without DWARF: by PLT stub, by symbol, or failing those by the
 * bounds that the unwind tables give.
 */
#pragma once

#include "base/strings.h"
#include "object/elf/branches.h"
#include "object/elf/icf.h"
#include "object/elf/stubs.h"
#include "object/place.h"

struct wm_functions {
	struct wm_object *object;
	struct wm_elf *elf;
	struct wm_elf *mini; /* MiniDebugInfo: a compressed ELF file of symbols inside elf */
	struct wm_symtab symtab;
	struct wm_icf merged;
	struct wm_plt plt;
	struct wm_branch_reader branches;
	struct wm_strings made_up; /* the names that no file holds */
};

/* Reads all that wm_functions_load will want from the binary. */
void wm_functions_keep(struct wm_elf *elf);

/* debug may be NULL. Free functions even after a failure. */
int wm_functions_load(struct wm_functions *functions, struct wm_object *object, struct wm_elf *elf,
		      struct wm_elf *debug);
void wm_functions_free(struct wm_functions *functions);

/* Gives place its one frame, unless the code has neither name nor bounds. */
int wm_functions_describe(struct wm_functions *functions, uint64_t address, struct wm_place *place);

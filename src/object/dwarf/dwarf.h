/*
 * Source lines and inlined calls from DWARF.
 *
 * The code of a file forms a tree of scopes: units hold functions, which hold inlined calls. A
 * scope's children are indexed by address when a question first leads into it, so the cost follows
 * the code that was sampled rather than the size of the file.
 */
#pragma once

#include "object/dwarf/call_sites.h"
#include "object/elf/symtab.h"
#include "object/place.h"

struct wm_dwarf;

/* Reads all that will be wanted from elf, unless that would hold up a recorder. */
void wm_dwarf_keep(struct wm_elf *elf);

/*
 * *dwarf is NULL if elf has none. binary_path is where to look for split DWARF. All the arguments
 * must outlive it.
 */
int wm_dwarf_open(struct wm_elf *elf, const char *binary_path, const struct wm_symtab *symtab,
		  const struct wm_search *search, struct wm_dwarf **dwarf);
void wm_dwarf_close(struct wm_dwarf *dwarf);

/*
 * Says which addresses, in rising order, will be asked about, and puts them in the order in which
 * to ask. Each section is then read in one pass, which keeps little but what they need.
 */
int wm_dwarf_expect(struct wm_dwarf *dwarf, wm_u64_vec *addresses);

/* Adds inlined calls, and perhaps lines, to a place that has its first frame. */
int wm_dwarf_describe(struct wm_dwarf *dwarf, uint64_t address, bool with_lines,
		      struct wm_place *place);

/* These two are of the function around an address, and give NULL or no sites if there is none. */
int wm_dwarf_function_name(struct wm_dwarf *dwarf, uint64_t address, const char **name);
int wm_dwarf_call_sites(struct wm_dwarf *dwarf, uint64_t address, enum wm_site_kind kind,
			struct wm_call_sites *sites);

/*
 * The name of an inlined function. The best is its linkage name, which is also what its symbol
 * would be. Compilers omit that for functions private to a file: then the symbol of a copy that was
 * not inlined serves, and failing that a name built from the scopes around the declaration.
 */
#pragma once

#include "base/arena.h"
#include "base/table.h"
#include "object/dwarf/die.h"

/*
 * DIEs are keyed by where their bytes are, which is unique across files. Zero-initialised is empty.
 */
struct wm_die_names {
	WM_TABLE(struct wm_die_name) known;
	WM_TABLE(struct wm_die_family) families; /* the children of scopes that were searched */
	WM_VEC(struct wm_die) children;
	struct wm_arena arena;
};

/* Notes that function, a DIE with code, has this symbol. */
int wm_die_names_note_copy(struct wm_die_names *names, const struct wm_die *function,
			   const char *symbol);
/* *name is NULL if the DIE of an inlined call leads to no name. It lasts as long as names. */
int wm_die_names_get(struct wm_die_names *names, const struct wm_die *call, const char **name);
/* The same for the DIE of a function or of its declaration. */
int wm_die_names_of_function(struct wm_die_names *names, const struct wm_die *function,
			     const char **name);
void wm_die_names_free(struct wm_die_names *names);

/* Where functions begin, by their name. */
#pragma once

#include "object/elf/elf_reader.h"
#include "object/place.h"

/*
 * Appends the file offset of each function that has this name, as the linker or a report writes
 * it: overloads, versions and the compiler's clones too. Fails if there is none. Without a
 * search, no debug file is used.
 */
int wm_find_entries(struct wm_elf *elf, const struct wm_search *search, const char *name,
		    wm_u64_vec *offsets, struct wm_error *err);

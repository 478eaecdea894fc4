/*
 * Finds the files that belong with a binary: on this machine by build id and by name, then on
 * debuginfod. Each candidate is verified; one that does not match is warned about and passed over.
 *
 * All return -ENOENT if there is no such file.
 */
#pragma once

#include "object/elf/elf_reader.h"
#include "object/place.h"

/* The binary's debug file, among those on this machine. */
int wm_find_debug_file(struct wm_elf *binary, const struct wm_search *search,
		       struct wm_elf **found);
/* The same from debuginfod. */
int wm_fetch_debug_file(struct wm_elf *binary, const struct wm_search *search,
			struct wm_elf **found);
/* The file into which dwz moved what debug shares with others. Warns if it is missing. */
int wm_find_shared_debug_file(struct wm_elf *debug, const struct wm_search *search,
			      struct wm_elf **found);
/* The binary with this build id, which was once at path. */
int wm_find_binary(const struct wm_build_id *id, const char *path, const struct wm_search *search,
		   struct wm_elf **found);

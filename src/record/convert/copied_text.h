/*
 * To get huge pages, servers put an anonymous copy of their code in its place. But anonymous code
 * may as well be new, and lie where an unloaded library was, since no record tells of unloading.
 */
#pragma once

#include "machine/machine.h"
#include "object/object.h"

/* The mapping of a file that an anonymous one replaces or closely follows; or NULL. */
const struct wm_mapping *wm_file_before_copy(const struct wm_machine *machine,
					     const struct wm_mmap *copy);

/* Whether copy holds the code that object, mapped by file, has there. Gives its offset. */
bool wm_is_copied_text(struct wm_object *object, const struct wm_mapping *file,
		       const struct wm_mmap *copy, uint64_t *offset);

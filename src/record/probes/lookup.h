/* Finds programs as the shell does, and libraries as the dynamic loader does. */
#pragma once

#include <limits.h>

#include "object/elf/elf_reader.h"

/* For both, a name with a slash is a path. */
bool wm_find_program(const char *name, char path[PATH_MAX]);
/* The paths of the file that needs it and of the program come first. Either may be NULL. */
bool wm_find_library(const char *name, struct wm_elf *user, struct wm_elf *program,
		     char path[PATH_MAX]);

/* NULL after the last. */
const char *wm_needed_library(struct wm_elf *elf, size_t index);

/*
 * A verbatim copy of /proc/kallsyms, searched where it lies. The kernel lists its own symbols first
 * and in order, so a profile needs only a few pages of its megabytes. Modules are not searched.
 */
#pragma once

#include "object/kernel/kallsyms.h"

struct wm_kallsyms_copy;

int wm_kallsyms_copy_open(const char *path, struct wm_kallsyms_copy **copy);
void wm_kallsyms_copy_close(struct wm_kallsyms_copy *copy);

/* Returns 1 if a function holds address. Its name lasts as long as copy. */
int wm_kallsyms_copy_find(struct wm_kallsyms_copy *copy, uint64_t address,
			  struct wm_kernel_symbol *symbol);

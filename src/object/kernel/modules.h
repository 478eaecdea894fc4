/* Where the running kernel's modules are loaded. */
#pragma once

#include "base/build_id.h"
#include "base/vec.h"

#define WM_MODULES_PATH "/proc/modules"

struct wm_module {
	uint64_t start, size;
	char name[64];
	struct wm_build_id build_id; /* the list does not give it */
};

typedef WM_VEC(struct wm_module) wm_module_vec;

/* Appends those whose addresses are not hidden. list is that file's text, and is cut into lines. */
int wm_modules_parse(char *list, wm_module_vec *modules);

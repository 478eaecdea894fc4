/* Which native code is CPython's evaluator, whose frames Python's own take the place of. */
#pragma once

#include "language/exports.h"

enum wm_python_role {
	WM_PYTHON_OTHER,
	WM_PYTHON_EVALUATOR,
	WM_PYTHON_PLUMBING, /* it only leads from one Python frame to the next */
};

/* Those of the functions that have a role, and of the symbols that tell the version. */
extern const char *const wm_python_prefixes[];

/* Adds the part of the evaluator that the compiler has moved away, if no symbol names it. */
int wm_python_find_cold_part(struct wm_exports *exports, struct wm_object *object);
enum wm_python_role wm_python_role_at(const struct wm_exports *exports, uint64_t address);

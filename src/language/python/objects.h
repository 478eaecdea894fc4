/* Reads Python's objects. Any may have been freed, so each is first asked for its type. */
#pragma once

#include "cpython/version.h"
#include "language/vm.h"

struct wm_python_heap {
	struct wm_memory *memory;
	const struct wm_python_version *version;
};

/* Whether the object has a type of this name, and references. */
bool wm_python_is(struct wm_python_heap heap, uint64_t object, const char *type);
/* As UTF-8, cut to fit. */
bool wm_python_string(struct wm_python_heap heap, uint64_t string, char *text, size_t size);
/* The value of one of an instance's own attributes, or 0. */
uint64_t wm_python_attribute(struct wm_python_heap heap, uint64_t object, const char *name);

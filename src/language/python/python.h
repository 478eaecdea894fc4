/* CPython 3.9 to 3.15. */
#pragma once

#include "language/python/code.h"

extern const struct wm_vm_ops wm_python_ops;

/* The state of an open one. */
struct wm_python {
	struct wm_python_version version;
	struct wm_python_codes codes;

	/* The caller sets these for each stack. */
	const struct wm_python_reading *reading; /* NULL if there is none */
	size_t doubt; /* what of it may be of another instant, in halves of a frame; see reader.h */
};

/* The name of the threading.Thread whose frames the reading has. */
bool wm_python_thread_name(struct wm_vm *vm, char *name, size_t size);

/* Where the GIL is that holds an address, or 0. */
uint64_t wm_python_gil_around(struct wm_python_heap heap, uint64_t address);
/* The state of the thread that holds it, or 0. */
uint64_t wm_python_gil_holder(struct wm_python_heap heap, uint64_t gil);

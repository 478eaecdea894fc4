/* The layouts of one build of CPython: from tables up to 3.12, then from its own description. */
#pragma once

#include "base/macros.h"
#include "cpython/reading.h"

struct wm_python_version {
	struct wm_python_layout layout;
	uint16_t major, minor;
	bool is_free_threaded;
	uint16_t header; /* the size of a PyObject, whose last word is its type */
	uint16_t frame_locals;
	uint16_t code_name;
	uint16_t string_size;     /* of the header of an ASCII string */
	uint16_t type_keys;       /* those that a class's instances share */
	uint16_t interpreter_gil; /* of a pointer; 0 where there is only one */
	uint64_t gil;             /* the address of that one */
};

/* One that is loaded in a process. Both functions give 0 for what they cannot find. */
struct wm_python_binary {
	uint64_t (*symbol)(void *context, const char *name);
	uint64_t (*word)(void *context, uint64_t address);
	void *context;
};

/*
 * -EAGAIN if its data cannot be read yet. With -ENOTSUP, version has only its number, and *problem
 * says what is wrong with that.
 */
int wm_python_version_read(struct wm_python_binary binary, struct wm_python_version *version,
			   const char **problem);

/* The symbols by which a runtime's binary is known and its data are found. */
#pragma once

#include "base/arena.h"
#include "base/vec.h"
#include "object/object.h"

/* Addresses are those of link time. */
struct wm_export {
	const char *name;
	uint64_t address;
	uint64_t size;
	const uint8_t *contents; /* NULL unless they have been read */
};

/* Zero-initialised is empty. It outlasts its object. */
struct wm_exports {
	WM_VEC(struct wm_export) all; /* by address */
	struct wm_arena arena;
};

void wm_exports_free(struct wm_exports *exports);

/* A quick test: whether the object's dynamic symbols have this name, if only to import it. */
bool wm_object_mentions(struct wm_object *object, const char *name);
/* Adds the symbols that the object defines and that begin with a prefix. NULL ends those. */
int wm_exports_read(struct wm_exports *exports, struct wm_object *object,
		    const char *const *prefixes);
/* Reads what the file has at each that is small. */
int wm_exports_read_contents(struct wm_exports *exports, struct wm_object *object);
/* Borrows the name. */
int wm_exports_add(struct wm_exports *exports, struct wm_export export);

/* These two give NULL if there is none. */
const struct wm_export *wm_exports_find(const struct wm_exports *exports, const char *name);
const struct wm_export *wm_exports_at(const struct wm_exports *exports, uint64_t address);

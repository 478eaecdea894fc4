/*
 * One ELF file: what it is, and the names of its code. Opening reads only the headers; symbols and
 * debug information are found and loaded on first use. Code is addressed by file offset, which is
 * what a mapping gives. Not for use by two threads at once.
 */
#pragma once

#include "base/vec.h"
#include "object/place.h"

/*
 * Takes over fd, even on failure. path is where the file is, for messages and for finding debug
 * files beside it. search must outlive the object.
 */
int wm_object_open(int fd, const char *path, const struct wm_search *search,
		   struct wm_object **object, struct wm_error *err);
/* The same, but the file may instead hold an ELF file that has code at code_offset. */
int wm_object_open_mapped(int fd, const char *path, uint64_t code_offset,
			  const struct wm_search *search, struct wm_object **object);
/* The same for an image in memory, such as the vdso. Copies it. */
int wm_object_open_memory(struct wm_bytes image, const char *name, const struct wm_search *search,
			  struct wm_object **object, struct wm_error *err);
/* Finds a binary by build id alone, in the caches and on debuginfod. -ENOENT if there is none. */
int wm_object_find(const struct wm_build_id *id, const char *path, const struct wm_search *search,
		   struct wm_object **object);
void wm_object_close(struct wm_object *object);

const struct wm_build_id *wm_object_build_id(const struct wm_object *object);

/*
 * The object with the code at *offset: this one, or else one inside it, to whose start *offset is
 * then relative. NULL if memory runs out.
 */
struct wm_object *wm_object_member(struct wm_object *object, uint64_t *offset);

/*
 * Reads the file's own symbols now, and its DWARF unless large, to survive its being overwritten.
 */
int wm_object_keep_symbols(struct wm_object *object);

/* Returns 1 if it has so much DWARF that naming is worth preparing. This may use the network. */
int wm_object_is_large(struct wm_object *object);
/*
 * For a large object: reads what naming these file offsets will need, in the cheapest order. Other
 * threads may be doing so for other objects, unless their search has an open section cache.
 */
int wm_object_prepare(struct wm_object *object, const wm_u64_vec *offsets);

/* Names the code at a file offset, perhaps more fully than wanted. Fails only out of memory. */
int wm_object_describe(struct wm_object *object, uint64_t offset, enum wm_wanted wanted,
		       struct wm_place *place);
int wm_object_describe_variant(struct wm_object *object, uint64_t offset, uint32_t variant,
			       enum wm_wanted wanted, struct wm_place *place);
/*
 * Names the variable at a distance in memory from the code at a file offset, and gives how far into
 * it that is. NULL if there is none.
 */
const char *wm_object_variable(struct wm_object *object, uint64_t code_offset, uint64_t distance,
			       uint64_t *into);

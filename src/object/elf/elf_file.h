/* What the parts of an object share: its ELF file, and the debug file that goes with it. */
#pragma once

#include <gelf.h>

#include "object/place.h"

struct wm_dwarf;
struct wm_functions;

/* The object's own file. Its contents are read, never mapped: it may shrink under us. */
Elf *wm_object_elf(struct wm_object *object);
/* Whether the file still is what it was when opened. If not, nothing more may be read from it. */
bool wm_object_unchanged(struct wm_object *object);
/* When it was last written, on the wall clock; 0 for an image in memory. */
uint64_t wm_object_modified(const struct wm_object *object);
/* The last part of its path. */
const char *wm_object_name(const struct wm_object *object);
struct wm_warnings *wm_object_warnings(const struct wm_object *object);
/* Its e_machine. */
uint16_t wm_object_machine(const struct wm_object *object);
/* Bytes at a file offset. */
int wm_object_read(struct wm_object *object, uint64_t offset, void *to, size_t size);
bool wm_object_has_section(struct wm_object *object, const char *name);
/* The link-time address of what it exports under a name; or 0. */
uint64_t wm_object_exported(struct wm_object *object, const char *name);
/* The link-time address of a file offset. */
bool wm_object_address(const struct wm_object *object, uint64_t offset, uint64_t *address);
/* The reverse; UINT64_MAX for what no segment holds. */
uint64_t wm_object_offset(const struct wm_object *object, uint64_t address);
/*
 * Between file offsets and distances in memory from the page of the lowest segment. The first is
 * for the start of a mapping of code; the second gives UINT64_MAX for what no segment holds.
 */
bool wm_object_code_from_base(const struct wm_object *object, uint64_t offset, uint64_t *distance);
uint64_t wm_object_offset_from_base(const struct wm_object *object, uint64_t distance);

struct wm_code_segment {
	uint64_t distance, offset, size;
};

/* The segment of code whose pages hold what is at such a distance. */
bool wm_object_code_segment(const struct wm_object *object, uint64_t distance,
			    struct wm_code_segment *code);

/*
 * The contents of a section, decompressed, and its link-time address (address may be NULL). A
 * .debug_* section that the object lacks is taken from its debug file. Size 0 if there is none.
 * The bytes last as long as the object.
 */
struct wm_bytes wm_object_section(struct wm_object *object, const char *name, uint64_t *address);

/* The object's unwind tables, opened on first use; NULL if memory runs out. */
struct wm_cfi *wm_object_cfi(struct wm_object *object);
/* The table of Go's runtime; NULL if there is none, or memory runs out. */
const struct wm_go *wm_object_go(struct wm_object *object);

/* Its symbols, and its DWARF, which is NULL if it has none. Both are loaded on first use. */
int wm_object_functions(struct wm_object *object, struct wm_functions **functions);
int wm_object_dwarf(struct wm_object *object, struct wm_dwarf **dwarf);
/* Whether it has DWARF, once its functions are loaded. This reads none. */
bool wm_object_has_dwarf(struct wm_object *object);

/*
 * An address space: mappings that never overlap. A forked child shares its parent's until either
 * changes.
 */
#pragma once

#include "base/macros.h"

struct wm_mapping {
	uint64_t start;
	uint64_t end;
	uint64_t offset; /* in the file, of start */
	uint64_t time;   /* when it was made */
	uint32_t dso;
	uint32_t prot;  /* PROT_* */
	uint32_t flags; /* MAP_SHARED and others; 0 if not recorded */
};

struct wm_space {
	struct wm_space_node *root;
	uint64_t version;
	uint32_t references;
};

/* Both give NULL when memory runs out. A copy takes constant time. */
struct wm_space *wm_space_create(uint64_t version);
struct wm_space *wm_space_copy(const struct wm_space *space, uint64_t version);
void wm_space_release(struct wm_space *space);

/* Cuts a range out of the mappings that it overlaps. */
int wm_space_unmap(struct wm_space *space, uint64_t start, uint64_t end);
/* Adds a mapping over whatever was there. */
int wm_space_map(struct wm_space *space, const struct wm_mapping *mapping);
const struct wm_mapping *wm_space_find(const struct wm_space *space, uint64_t address);
/* The highest mapping that starts at or below address, or NULL. */
const struct wm_mapping *wm_space_at_or_below(const struct wm_space *space, uint64_t address);

/* Visits the mappings from the lowest up, until visit returns non-zero, which is returned. */
int wm_space_visit(const struct wm_space *space,
		   int (*visit)(const struct wm_mapping *mapping, void *context), void *context);

/*
 * The DIEs of .debug_info, in DWARF 2 to 5.
 *
 * libdw wants every section whole and in memory before it gives one DIE, and decodes each attribute
 * that it steps over. Here a unit's bytes are read only when a question leads into it.
 */
#pragma once

#include "object/dwarf/abbrev.h"

/* The units of one file. Zero-initialised, but for the view and shared, is ready. */
struct wm_info {
	struct wm_dwarf_view view;
	struct wm_info *shared; /* dwz's file, or NULL */
	struct wm_abbrevs abbrevs;
	WM_VEC(struct wm_listed_cu {
		uint64_t start;
		uint64_t end;
		struct wm_cu *cu; /* NULL until it is opened */
	}) listed;                /* the first units, as far as they have been needed */
	struct wm_arena arena;
};

struct wm_die {
	struct wm_cu *cu;
	const struct wm_abbrev *abbrev;
	const uint8_t *values; /* no other DIE of any file has the same */
};

/* A unit's header. At first only its root can be read. */
struct wm_cu {
	struct wm_info *info;
	uint64_t offset;
	struct wm_cursor bytes; /* from the header on; all of them once it is loaded */
	uint64_t size;
	struct wm_encoding encoding;
	struct wm_abbrev_table *abbrevs;
	uint64_t split_id; /* in DWARF 5; else 0 */
	uint64_t strings_base;
	uint64_t language;
	struct wm_die root;
};

void wm_info_close(struct wm_info *info);

/* The offset of the unit with this index; UINT64_MAX after the last. */
uint64_t wm_info_offset(struct wm_info *info, size_t index);
/* The unit that holds an offset; NULL if there is none that can be read. */
struct wm_cu *wm_info_cu(struct wm_info *info, uint64_t offset);
/* Must come before a walk of the unit. False if it cannot be read. */
bool wm_cu_load(struct wm_cu *cu);

struct wm_attribute {
	uint16_t form;
	uint64_t value; /* a number, an index or an offset; for text in place, that in the unit */
};

/* These take a DIE's own attributes only. */
bool wm_die_read_attribute(const struct wm_die *die, unsigned name, struct wm_attribute *attribute);

WM_INLINE bool wm_die_attribute(const struct wm_die *die, unsigned name,
				struct wm_attribute *attribute)
{
	return die->abbrev->names & WM_BIT(name % 64) &&
	       wm_die_read_attribute(die, name, attribute);
}

WM_INLINE bool wm_die_has(const struct wm_die *die, unsigned name)
{
	return wm_die_attribute(die, name, &(struct wm_attribute){});
}

WM_INLINE uint64_t wm_die_number(const struct wm_die *die, unsigned name, uint64_t fallback)
{
	struct wm_attribute attribute;

	return wm_die_attribute(die, name, &attribute) ? attribute.value : fallback;
}

/* NULL if it has none. */
const char *wm_die_string(const struct wm_die *die, unsigned name);
/* Loads the target's unit too. */
bool wm_die_follow(const struct wm_die *die, unsigned name, struct wm_die *target);
/* Moves from a copy to what it stands for, or from a definition to its declaration. */
bool wm_die_step_to_declaration(struct wm_die *die);

/* A walk of what lies below a DIE, in order. It starts as { parent }, and only goes forward. */
struct wm_die_walk {
	struct wm_die die;
	size_t depth;
};

/* Moves to the next DIE, which is a child of this one only with descend. False at the end. */
bool wm_die_walk_next(struct wm_die_walk *walk, bool descend);

/* The same for a walk of the children alone. */
WM_INLINE bool wm_die_next_child(struct wm_die_walk *walk)
{
	return wm_die_walk_next(walk, !walk->depth);
}

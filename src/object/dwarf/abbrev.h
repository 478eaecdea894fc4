/*
 * Abbreviations, which say how each kind of DIE is laid out. They are worked into offsets, so that
 * most attributes are found, and most DIEs are stepped over, without decoding any value.
 */
#pragma once

#include "base/arena.h"
#include "base/table.h"
#include "object/dwarf/view.h"

/* What the sizes of a unit's values depend on. */
struct wm_encoding {
	uint16_t version;
	uint8_t address_size;
	uint8_t offset_size;
};

enum { WM_SIZE_VARIES = UINT8_MAX };

struct wm_attribute_spec {
	uint16_t name;
	uint16_t form;
	uint16_t offset;   /* among the DIE's values, up to the first whose size varies */
	uint8_t size;      /* or WM_SIZE_VARIES */
	uint64_t constant; /* for DW_FORM_implicit_const */
};

struct wm_abbrev {
	uint64_t names; /* a bit for each attribute's name, modulo 64: the quick way to say no */
	uint16_t tag;
	bool has_children;
	uint8_t count;
	uint8_t first_varying; /* these two are count if there is none */
	uint8_t sibling;
	struct wm_attribute_spec specs[]; /* and one more, whose offset is that of the end */
};

/* One table of .debug_abbrev, read as far as it has been needed. */
struct wm_abbrev_table {
	struct wm_encoding encoding;
	uint64_t next; /* the offset of the first that is unread; UINT64_MAX after the last */
	WM_TABLE(struct wm_coded_abbrev {
		uint64_t key;
		const struct wm_abbrev *abbrev;
	}) by_code;
};

/* Those of one view. Zero-initialised is empty. */
struct wm_abbrevs {
	WM_TABLE(struct wm_placed_abbrevs) tables;
	struct wm_arena arena;
	uint64_t bytes_read;
};

/* WM_SIZE_VARIES also for a form that is not known. */
uint8_t wm_form_size(uint64_t form, struct wm_encoding encoding);

/* The table at an offset. NULL when memory runs out. */
struct wm_abbrev_table *wm_abbrevs_table(struct wm_abbrevs *abbrevs, uint64_t offset,
					 struct wm_encoding encoding);
/* NULL if the table has no such code. */
const struct wm_abbrev *wm_abbrevs_find(struct wm_abbrevs *abbrevs, struct wm_dwarf_view *view,
					struct wm_abbrev_table *table, uint64_t code);
void wm_abbrevs_free(struct wm_abbrevs *abbrevs);

/* Compilers count codes from 1, so this finds nearly all that have been read. Else NULL. */
WM_INLINE const struct wm_abbrev *wm_abbrev_in_order(const struct wm_abbrev_table *table,
						     uint64_t code)
{
	return code - 1 < table->by_code.count && table->by_code.items[code - 1].key == code
		       ? table->by_code.items[code - 1].abbrev
		       : NULL;
}

/* The sections of one file that name code. Each is read as far as it is used, and no further. */
#pragma once

#include "object/elf/sparse.h"

enum wm_debug_section {
	WM_DEBUG_INFO,
	WM_DEBUG_ABBREV,
	WM_DEBUG_STR,
	WM_DEBUG_STR_OFFSETS,
	WM_DEBUG_LINE,
	WM_DEBUG_LINE_STR,
	WM_DEBUG_ADDR,
	WM_DEBUG_RANGES,
	WM_DEBUG_RNGLISTS,
	WM_DEBUG_SECTIONS
};

/* All of a section; or in a package of split units, the part that is one unit's. */
struct wm_debug_part {
	struct wm_sparse *section; /* NULL until it is used */
	uint64_t start;
	uint64_t size;
};

/* Zero-initialised, but for the first two members, is ready. It must not move once it is used. */
struct wm_dwarf_view {
	struct wm_elf *elf;
	bool is_split; /* its sections' names end in .dwo */
	struct wm_debug_part parts[WM_DEBUG_SECTIONS];
	struct wm_sparse sections[WM_DEBUG_SECTIONS];
};

void wm_dwarf_view_close(struct wm_dwarf_view *view);
void wm_dwarf_open_part(struct wm_dwarf_view *view, enum wm_debug_section section);

WM_INLINE struct wm_debug_part *wm_dwarf_part(struct wm_dwarf_view *view,
					      enum wm_debug_section section)
{
	if (wm_unlikely(!view->parts[section].section))
		wm_dwarf_open_part(view, section);
	return &view->parts[section];
}

/* A cursor over size bytes from offset, or as many as the section has. */
struct wm_cursor wm_dwarf_cursor(struct wm_dwarf_view *view, enum wm_debug_section section,
				 uint64_t offset, uint64_t size);
/* The same over one item of an array that starts at base. */
struct wm_cursor wm_dwarf_item(struct wm_dwarf_view *view, enum wm_debug_section section,
			       uint64_t base, uint64_t index, uint8_t size);
/* NULL if there is none. */
const char *wm_dwarf_string(struct wm_dwarf_view *view, enum wm_debug_section section,
			    uint64_t offset);

enum { WM_DWARF_LENGTH_SIZE = 12 /* at most */ };

/* Reads the length with which a unit or a table starts, and which tells how wide offsets are. */
uint64_t wm_dwarf_length(struct wm_cursor *cur, uint8_t *offset_size);
/* Where the unit or table at offset ends; 0 if it does not fit in the section. */
uint64_t wm_dwarf_end(struct wm_dwarf_view *view, enum wm_debug_section section, uint64_t offset);

/* An address or an offset, of 4 or 8 bytes. */
WM_INLINE uint64_t wm_dwarf_sized(struct wm_cursor *cur, size_t size)
{
	return size == 8 ? wm_cursor_u64(cur) : wm_cursor_u32(cur);
}

/* A signed LEB128 number. */
WM_INLINE uint64_t wm_dwarf_signed(struct wm_cursor *cur)
{
	size_t before = cur->left;
	uint64_t value = wm_cursor_varint(cur), bits = 7 * (before - cur->left);

	return bits && bits < 64 && value >> (bits - 1) ? value | UINT64_MAX << bits : value;
}

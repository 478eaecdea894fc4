/*
 * The sections that name code, in a shell. libdw still opens whatever paths a file names if it is
 * asked to look through a skeleton unit, as dwarf_attr_integrate, dwarf_diename and dwarf_ranges
 * do. Use the readers below instead.
 */
#pragma once

#include "object/dwarf/shell.h"
#include "object/dwarf/sparse_info.h"

enum wm_debug_section {
	WM_DEBUG_INFO,
	WM_DEBUG_ABBREV,
	WM_DEBUG_STR,
	WM_DEBUG_STR_OFFSETS,
	WM_DEBUG_LINE_STR,
	WM_DEBUG_ADDR,
	WM_DEBUG_RANGES,
	WM_DEBUG_RNGLISTS,
	WM_DEBUG_SECTIONS
};

/* Zero-initialised is closed. */
struct wm_dwarf_view {
	struct wm_bytes sections[WM_DEBUG_SECTIONS];
	struct wm_elf *elf;
	struct wm_dwarf_shell shell;
	struct wm_sparse_info *sparse_info; /* NULL if .debug_info has been read whole */
};

/* Fills in sections from elf. suffix is "" or ".dwo". */
void wm_dwarf_view_read(struct wm_dwarf_view *view, struct wm_elf *elf, const char *suffix);
/* Starts libdw on the sections. The shell's handle stays NULL if they are of no use. */
int wm_dwarf_view_open(struct wm_dwarf_view *view);
void wm_dwarf_view_close(struct wm_dwarf_view *view);

/* A cursor from offset to the end of a section. */
struct wm_cursor wm_dwarf_cursor(const struct wm_dwarf_view *view, enum wm_debug_section section,
				 uint64_t offset);
/* Steps over a table that starts with its length, and returns its body. */
struct wm_cursor wm_dwarf_table(struct wm_cursor *cur, uint8_t *offset_size);

/* An address or an offset, of 4 or 8 bytes. */
WM_INLINE uint64_t wm_dwarf_sized(struct wm_cursor *cur, size_t size)
{
	return size == 8 ? wm_cursor_u64(cur) : wm_cursor_u32(cur);
}

/* A DIE's own attribute; NULL or fallback if it has none. */
const char *wm_die_string(Dwarf_Die *die, unsigned name);
uint64_t wm_die_number(Dwarf_Die *die, unsigned name, uint64_t fallback);
/* Reads the target's unit too, if that has yet to be done. */
bool wm_die_follow(Dwarf_Die *die, unsigned name, Dwarf_Die *target);

/*
 * A unit's line table, of DWARF 2 to 5.
 *
 * libdw merges the table's sequences by address. That mixes the rows of functions which the linker
 * discarded into those of real code at low addresses, and it takes longer than all the rest.
 */
#pragma once

#include "base/arena.h"
#include "object/dwarf/unit.h"
#include "object/place.h"

/* Zero-initialised is empty. */
struct wm_lines {
	const char *unit_directory;
	WM_VEC(const char *) directories;
	WM_VEC(struct wm_line_file) files;
	WM_VEC(struct wm_line_row) rows;
	wm_u32_vec sequence_starts; /* the first row of each, and then the end of the last */
	struct wm_ranges sequences;
};

/* Keeps the sequences that start within code. A damaged table yields what precedes the damage. */
int wm_lines_read(struct wm_lines *lines, const struct wm_unit *unit, struct wm_range code);
void wm_lines_free(struct wm_lines *lines);

/* Both set a frame's file and line, if they are known. Whole paths are built in arena. */
int wm_lines_at_address(struct wm_lines *lines, uint64_t address, struct wm_arena *arena,
			struct wm_source_frame *frame);
int wm_lines_in_file(struct wm_lines *lines, uint32_t file, uint32_t line, struct wm_arena *arena,
		     struct wm_source_frame *frame);

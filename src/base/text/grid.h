/*
 * A table of text that fits a terminal. Add the columns, then the cells row by row, then print.
 * Running out of memory is sticky, and shows in the output's error. Zero-initialised is empty.
 */
#pragma once

#include "base/arena.h"
#include "base/out.h"
#include "base/vec.h"

/* How any table can be had. */
enum wm_table_format { WM_FORMAT_TEXT, WM_FORMAT_JSON, WM_FORMAT_CSV };

enum wm_column_kind {
	WM_COLUMN_NUMBER, /* aligned right */
	WM_COLUMN_WORD,   /* aligned left */
	WM_COLUMN_NAME,   /* aligned left, and shortened where room is scarce */
};

struct wm_grid {
	WM_VEC(struct wm_column {
		enum wm_column_kind kind;
		size_t width;
	}) columns;
	WM_VEC(struct wm_grid_cell {
		const char *lead; /* our own text, which is never shortened; or NULL */
		const char *text;
	}) cells;
	struct wm_arena arena;
	bool failed;
};

void wm_grid_free(struct wm_grid *grid);

void wm_grid_column(struct wm_grid *grid, const char *title, enum wm_column_kind kind);
/* text is borrowed until the grid is printed, and may be a user's. */
void wm_grid_text(struct wm_grid *grid, const char *text);
/* For text that does not last. */
void wm_grid_copy(struct wm_grid *grid, const char *text);
/* The same for what a memory output holds, whose failure becomes the grid's. */
void wm_grid_copy_out(struct wm_grid *grid, struct wm_out *text);
WM_PRINTF(2, 3) void wm_grid_printf(struct wm_grid *grid, const char *format, ...);
/* Puts a copy of lead, such as the branches of a tree, before the last cell's text. */
void wm_grid_lead(struct wm_grid *grid, const char *lead);

/* width is the terminal's, or 0 to shorten nothing. */
void wm_grid_print(struct wm_grid *grid, size_t width, struct wm_out *out);

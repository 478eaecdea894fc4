#include "base/text/grid.h"

#include <errno.h>
#include <stdarg.h>

#include "base/text/escape.h"

enum { GAP = 2, NARROWEST_NAME = 12, WIDEST_PADDING = 60 };

void wm_grid_free(struct wm_grid *grid)
{
	wm_vec_free(&grid->columns);
	wm_vec_free(&grid->cells);
	wm_arena_free(&grid->arena);
}

void wm_grid_text(struct wm_grid *grid, const char *text)
{
	grid->failed |= !text || !wm_vec_push(&grid->cells, (struct wm_grid_cell){ .text = text });
}

void wm_grid_column(struct wm_grid *grid, const char *title, enum wm_column_kind kind)
{
	grid->failed |= !wm_vec_push(&grid->columns, (struct wm_column){ kind });
	wm_grid_text(grid, title);
}

void wm_grid_copy(struct wm_grid *grid, const char *text)
{
	wm_grid_text(grid, wm_arena_copy(&grid->arena, text, strlen(text)));
}

void wm_grid_copy_out(struct wm_grid *grid, struct wm_out *text)
{
	grid->failed |= text->error != 0;
	wm_grid_copy(grid, wm_out_string(text));
}

void wm_grid_printf(struct wm_grid *grid, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	wm_grid_text(grid, wm_arena_vprintf(&grid->arena, format, args));
	va_end(args);
}

void wm_grid_lead(struct wm_grid *grid, const char *lead)
{
	lead = wm_arena_copy(&grid->arena, lead, strlen(lead));
	grid->failed |= !lead;
	if (!grid->failed)
		wm_vec_last(&grid->cells)->lead = lead;
}

static size_t lead_width(const struct wm_grid_cell *cell)
{
	return cell->lead ? wm_plain_width(cell->lead) : 0;
}

/* The last column matters most, so it gives way only once it is three times as wide as another. */
static struct wm_column *next_to_narrow(struct wm_grid *grid)
{
	struct wm_column *choice = NULL;
	size_t most = 0;

	wm_vec_each(column, &grid->columns) {
		size_t claim =
			column == wm_vec_last(&grid->columns) ? column->width : 3 * column->width;

		if (column->kind == WM_COLUMN_NAME && column->width > NARROWEST_NAME &&
		    claim > most) {
			choice = column;
			most = claim;
		}
	}
	return choice;
}

static void measure(struct wm_grid *grid, size_t room)
{
	size_t count = grid->columns.count, total = GAP * (count - 1);

	for (size_t i = 0; i < grid->cells.count; i++) {
		struct wm_column *column = &grid->columns.items[i % count];
		const struct wm_grid_cell *cell = &grid->cells.items[i];

		/* Without a terminal, the last column's width is never needed. */
		if (room || i % count < count - 1 || column->kind == WM_COLUMN_NUMBER) {
			size_t width = lead_width(cell) + wm_plain_width(cell->text);

			column->width =
				WM_MAX(column->width, WM_MIN(width, room ? room : WIDEST_PADDING));
		}
	}
	wm_vec_each(column, &grid->columns)
		total += column->width;
	for (struct wm_column *column; room && total > room && (column = next_to_narrow(grid));
	     total--)
		column->width--;
}

static void print_cell(const struct wm_column *column, const struct wm_grid_cell *cell, bool fit,
		       bool last, struct wm_out *out)
{
	size_t used = lead_width(cell);

	if (column->kind == WM_COLUMN_NUMBER)
		wm_out_repeat(out, ' ',
			      column->width - WM_MIN(column->width, wm_plain_width(cell->text)));
	if (cell->lead)
		wm_out_text(out, cell->lead);
	fit &= column->kind == WM_COLUMN_NAME;
	used += wm_out_fitted(out, cell->text,
			      fit ? column->width - WM_MIN(used, column->width) : SIZE_MAX);
	if (last)
		wm_out_char(out, '\n');
	else
		wm_out_repeat(out, ' ',
			      GAP + (column->kind == WM_COLUMN_NUMBER
					     ? 0
					     : column->width - WM_MIN(used, column->width)));
}

void wm_grid_print(struct wm_grid *grid, size_t width, struct wm_out *out)
{
	size_t count = grid->columns.count;

	if (grid->failed) {
		out->error = -ENOMEM;
		return;
	}
	measure(grid, width);
	for (size_t i = 0; i < grid->cells.count; i++)
		print_cell(&grid->columns.items[i % count], &grid->cells.items[i], width,
			   i % count == count - 1, out);
}

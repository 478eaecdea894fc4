#include "cli/terminal/top_view.h"

#include "base/text/grid.h"
#include "base/text/units.h"

enum { HEADING_ROW, SUBJECT_ROW, TITLES_ROW, FIRST_ROW, ROWS_AROUND = FIRST_ROW + 1 };

void cli_top_view_free(struct cli_top_view *view)
{
	wm_vec_free(&view->path);
	wm_vec_free(&view->ranking.rows);
}

static const struct wm_recent_function_key *function_of(const struct cli_top_view *view,
							uint32_t id)
{
	return &view->recent->functions.items[id].key;
}

/* The choice follows its function as the rows change places. */
static size_t chosen_row(const struct cli_top_view *view)
{
	wm_vec_each(row, &view->ranking.rows)
		if (row->function == view->chosen)
			return wm_table_id(&view->ranking.rows, row);
	return 0;
}

int cli_top_view_update(struct cli_top_view *view)
{
	int rc = wm_recent_rank(view->recent, &view->path, view->by_total || view->path.count,
				&view->ranking);

	/* A choice that sank for a moment must not leave the hottest rows out of sight. */
	if (chosen_row(view) < view->rows_shown)
		view->first_row = 0;
	return rc;
}

static void move_choice(struct cli_top_view *view, size_t up, size_t down)
{
	size_t row = chosen_row(view) + down, count = view->ranking.rows.count;

	if (count)
		view->chosen =
			view->ranking.rows.items[WM_MIN(row - WM_MIN(row, up), count - 1)].function;
}

static int show_callers(struct cli_top_view *view)
{
	if (!view->ranking.rows.count)
		return 0;

	uint32_t function = view->ranking.rows.items[chosen_row(view)].function;

	if (!function_of(view, function)->dso)
		return 0;
	view->chosen = WM_NONE;
	return wm_vec_push(&view->path, function) ? cli_top_view_update(view) : -ENOMEM;
}

int cli_top_view_press(struct cli_top_view *view, int key)
{
	switch (key) {
	case CLI_KEY_UP:
	case CLI_KEY_PAGE_UP:
		move_choice(view, key == CLI_KEY_UP ? 1 : view->rows_shown, 0);
		return 0;
	case CLI_KEY_DOWN:
	case CLI_KEY_PAGE_DOWN:
		move_choice(view, 0, key == CLI_KEY_DOWN ? 1 : view->rows_shown);
		return 0;
	case CLI_KEY_ENTER:
		return show_callers(view);
	case CLI_KEY_BACK:
		view->chosen = view->path.count ? view->path.items[--view->path.count] : WM_NONE;
		return cli_top_view_update(view);
	case 't':
		view->by_total = !view->by_total;
		view->chosen = WM_NONE;
		return cli_top_view_update(view);
	case ' ':
		view->paused = !view->paused;
		return 0;
	default:
		return 0;
	}
}

static void write_heading(const struct cli_top_view *view, struct wm_out *out)
{
	const struct wm_recent *recent = view->recent;
	struct wm_weight all = view->ranking.all;

	if (view->ending[0] || view->paused)
		wm_out_printf(out, "[%s] ", view->ending[0] ? view->ending : "paused");
	if (!recent->slices.count) {
		wm_out_text(out, "waiting for samples");
		return;
	}

	uint64_t length = wm_vec_last(&recent->slices)->end - recent->slices.items[0].begin;

	wm_out_printf(out, "%s: %s sample%s in %s", view->event->name,
		      wm_count_text(all.samples).text, wm_plural(all.samples),
		      wm_duration_text(length).text);
	if (wm_attr_is_clock(&view->event->attr))
		wm_out_printf(out, ", %.0f%% of a CPU", wm_percent(all.period, length));
	if (view->event->attr.flags & WM_ATTR_EXCLUDE_KERNEL && !recent->has_kernel_gaps)
		wm_out_text(out, " in user space");
	if (view->lost)
		wm_out_printf(out, "; %s lost so far", wm_count_text(view->lost).text);
}

static void write_subject(const struct cli_top_view *view, struct wm_out *out)
{
	if (!view->path.count) {
		wm_out_printf(out, "Functions by %s time", view->by_total ? "total" : "self");
		return;
	}
	wm_vec_each(function, &view->path)
		wm_out_printf(out, "%s%s", out->size ? " <- " : "Callers of ",
			      function_of(view, *function)->name);
	wm_out_printf(out, " (%.2f%%)",
		      wm_percent(view->ranking.on_path.period, view->ranking.all.period));
}

static void write_keys(const struct cli_top_view *view, struct wm_out *out)
{
	wm_out_printf(out, "Enter callers  %s  %sq quit",
		      view->path.count ? "Esc back"
		      : view->by_total ? "t by self"
				       : "t by total",
		      view->ending[0] ? ""
		      : view->paused  ? "Space resume  "
				      : "Space pause  ");
}

static void write_table(const struct cli_top_view *view, size_t width, struct wm_out *out)
{
	WM_CLEANUP(wm_grid_free) struct wm_grid grid = {};
	const struct wm_ranking *ranking = &view->ranking;
	size_t end = WM_MIN(view->first_row + view->rows_shown, ranking->rows.count);

	/* As wide as 100.00%, so that the columns stay where they are. */
	wm_grid_column(&grid, "   Self", WM_COLUMN_NUMBER);
	wm_grid_column(&grid, "  Total", WM_COLUMN_NUMBER);
	wm_grid_column(&grid, "Object", WM_COLUMN_NAME);
	wm_grid_column(&grid, view->path.count ? "Caller" : "Function", WM_COLUMN_NAME);
	for (size_t i = view->first_row; i < end; i++) {
		const struct wm_ranked *row = &ranking->rows.items[i];
		const struct wm_recent_function_key *function = function_of(view, row->function);

		wm_grid_printf(&grid, row->self ? "%.2f%%" : "-",
			       wm_percent(row->self, ranking->all.period));
		wm_grid_printf(&grid, "%.2f%%", wm_percent(row->total, ranking->all.period));
		wm_grid_text(&grid, function->dso ? wm_base_name(function->dso) : "(thread)");
		wm_grid_text(&grid, function->name);
	}
	wm_grid_print(&grid, width, out);
}

static void draw_line(const struct cli_top_view *view, struct cli_display *display, size_t row,
		      void (*write)(const struct cli_top_view *, struct wm_out *))
{
	WM_AUTO_OUT struct wm_out text = WM_OUT_MEMORY;

	write(view, &text);
	cli_display_line(display, row, CLI_PLAIN, wm_out_string(&text));
}

int cli_top_view_draw(struct cli_top_view *view, struct cli_display *display)
{
	WM_AUTO_OUT struct wm_out table = WM_OUT_MEMORY;
	struct cli_screen screen = cli_display_clear(display);
	size_t chosen = chosen_row(view), row = TITLES_ROW;

	view->rows_shown = WM_MAX(screen.rows, ROWS_AROUND + 1U) - ROWS_AROUND;
	view->first_row = WM_MIN(view->first_row, chosen);
	if (chosen >= view->first_row + view->rows_shown)
		view->first_row = chosen + 1 - view->rows_shown;
	draw_line(view, display, HEADING_ROW, write_heading);
	draw_line(view, display, SUBJECT_ROW, write_subject);
	draw_line(view, display, FIRST_ROW + view->rows_shown, write_keys);
	write_table(view, screen.columns, &table);
	if (table.error)
		return table.error;
	for (char *line = table.data, *end; line < table.data + table.size; line = end + 1, row++) {
		end = rawmemchr(line, '\n');
		*end = '\0';
		cli_display_line(display, row,
				 row == TITLES_ROW                             ? CLI_BOLD
				 : row - FIRST_ROW == chosen - view->first_row ? CLI_REVERSE
									       : CLI_PLAIN,
				 line);
	}
	cli_display_show(display);
	return 0;
}

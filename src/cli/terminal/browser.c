#include "cli/terminal/browser.h"

#include "base/text/escape.h"
#include "base/text/grid.h"
#include "base/text/units.h"

enum { ROWS_AROUND = 3 /* the subject, the titles and the keys */ };

void cli_browser_free(struct cli_browser *browser)
{
	wm_out_free(&browser->heading);
	wm_out_free(&browser->listing.text);
	wm_vec_free(&browser->steps);
	wm_vec_free(&browser->path.functions);
	wm_vec_free(&browser->ranking.rows);
}

static struct wm_recent_function_key function_of(const struct cli_browser *browser, uint32_t id)
{
	return browser->recent->functions.items[id].key;
}

static bool shows_callees(const struct cli_browser *browser)
{
	return browser->path.functions.count && browser->path.direction == WM_TO_CALLEES;
}

/* Among its callees, a function stands for the time that it used itself. */
static bool is_own_time(const struct cli_browser *browser, uint32_t function)
{
	return shows_callees(browser) && function == *wm_vec_last(&browser->path.functions);
}

/* The choice follows its function as the rows change places. */
static size_t chosen_row(const struct cli_browser *browser)
{
	wm_vec_each(row, &browser->ranking.rows)
		if (row->function == browser->chosen)
			return wm_table_id(&browser->ranking.rows, row);
	return 0;
}

/* WM_NONE for a thread or a sum, and if there are no rows. */
static uint32_t chosen_function(const struct cli_browser *browser)
{
	if (!browser->ranking.rows.count || browser->recent->sums_by)
		return WM_NONE;

	uint32_t function = browser->ranking.rows.items[chosen_row(browser)].function;

	return function_of(browser, function).dso ? function : WM_NONE;
}

static bool find_path(struct cli_browser *browser)
{
	struct wm_ranking_path *path = &browser->path;

	path->functions.count = 0;
	path->direction = WM_TO_CALLERS;
	wm_vec_each(step, &browser->steps) {
		if (step->direction != path->direction)
			path->functions.count = 0;
		path->direction = step->direction;
		if (!wm_vec_push(&path->functions, step->function))
			return false;
	}
	return true;
}

int cli_browser_update(struct cli_browser *browser)
{
	if (!find_path(browser))
		return -ENOMEM;

	int rc = wm_recent_rank(browser->recent, &browser->path,
				browser->by_total || browser->steps.count, &browser->ranking);

	wm_vec_keep(row, &browser->ranking.rows,
		    strcasestr(function_of(browser, row->function).name, browser->search.text));
	/* A choice that sank for a moment must not leave the hottest rows out of sight. */
	if (chosen_row(browser) < browser->rows_shown)
		browser->first_row = 0;
	return rc;
}

static int step_on(struct cli_browser *browser, enum wm_direction direction)
{
	struct cli_browser_step step = { chosen_function(browser), direction, browser->search };

	if (step.function == WM_NONE ||
	    (direction == WM_TO_CALLEES && is_own_time(browser, step.function)))
		return 0;
	browser->chosen = WM_NONE;
	browser->search = (struct cli_search){};
	return wm_vec_push(&browser->steps, step) ? cli_browser_update(browser) : -ENOMEM;
}

static int step_back(struct cli_browser *browser)
{
	if (browser->search.text[0]) {
		browser->search = (struct cli_search){};
	} else if (browser->steps.count) {
		browser->chosen = wm_vec_last(&browser->steps)->function;
		browser->search = browser->steps.items[--browser->steps.count].search;
	} else {
		browser->chosen = WM_NONE;
	}
	return cli_browser_update(browser);
}

static void erase_character(char *text)
{
	size_t length = strlen(text);

	/* Bytes of UTF-8 after a character's first begin with the bits 10. */
	while (length && (text[--length] & 0xc0) == 0x80)
		;
	text[length] = '\0';
}

static int type(struct cli_browser *browser, int key)
{
	char *text = browser->search.text;
	size_t length = strlen(text);

	if (key == CLI_KEY_ERASE) {
		erase_character(text);
	} else if (key >= ' ' && key <= UINT8_MAX && length + 1 < sizeof(browser->search.text)) {
		text[length] = (char)key;
		text[length + 1] = '\0';
	} else if (key == CLI_KEY_BACK) {
		text[0] = '\0';
	}
	browser->typing = key != CLI_KEY_ENTER && key != CLI_KEY_BACK;
	browser->chosen = WM_NONE;
	return cli_browser_update(browser);
}

static int annotate(struct cli_browser *browser)
{
	uint32_t function = chosen_function(browser);

	if (!browser->annotate || function == WM_NONE)
		return 0;
	browser->listing.first_line = 0;
	return browser->annotate(browser->context, function_of(browser, function), browser->columns,
				 &browser->listing.text);
}

static int press_in_table(struct cli_browser *browser, int key)
{
	size_t count = browser->ranking.rows.count, from = chosen_row(browser), to;

	switch (key) {
	case CLI_KEY_ENTER:
		return step_on(browser, browser->path.direction);
	case 'c':
		return step_on(browser, shows_callees(browser) ? WM_TO_CALLERS : WM_TO_CALLEES);
	case CLI_KEY_BACK:
	case CLI_KEY_ERASE:
		return step_back(browser);
	case '/':
		browser->search = (struct cli_search){};
		return type(browser, CLI_KEY_OTHER);
	case 'a':
		return annotate(browser);
	case 't':
		browser->by_total = !browser->by_total;
		browser->chosen = WM_NONE;
		return cli_browser_update(browser);
	default:
		if (count && (to = cli_move(from, key, browser->rows_shown, count - 1)) != from)
			browser->chosen = browser->ranking.rows.items[to].function;
		return 0;
	}
}

int cli_browser_press(struct cli_browser *browser, int key)
{
	browser->quit |= key == CLI_KEY_HANG_UP || (key == 'q' && !browser->typing);
	browser->typing &= key != CLI_KEY_UP && key != CLI_KEY_DOWN;
	if (browser->typing)
		return type(browser, key);
	if (!browser->listing.text.size)
		return press_in_table(browser, key);
	if (key == CLI_KEY_BACK || key == CLI_KEY_ERASE)
		browser->listing.text.size = 0;
	else
		cli_pager_press(&browser->listing, key);
	return 0;
}

static void write_subject(const struct cli_browser *browser, struct wm_out *out)
{
	const wm_u32_vec *path = &browser->path.functions;
	bool callees = shows_callees(browser);

	if (browser->recent->sums_by)
		wm_out_text(out, browser->recent->sums_by & WM_BY(COMM) ? "Threads" : "Objects");
	else if (!path->count)
		wm_out_printf(out, "Functions by %s time", browser->by_total ? "total" : "self");
	else
		wm_out_text(out, callees ? "Callees of " : "Callers of ");
	wm_vec_each(function, path) {
		if (function > path->items)
			wm_out_text(out, callees ? " -> " : " <- ");
		wm_out_plain(out, function_of(browser, *function).name);
	}
	if (path->count)
		wm_out_printf(
			out, " (%.2f%%)",
			wm_percent(browser->ranking.on_path.period, browser->ranking.all.period));
	if (browser->search.text[0]) {
		wm_out_text(out, ", with '");
		wm_out_plain(out, browser->search.text);
		wm_out_char(out, '\'');
	}
	wm_out_char(out, '\n');
}

static void write_keys(const struct cli_browser *browser, struct wm_out *out)
{
	bool has_stacks = !browser->recent->sums_by;

	if (browser->typing) {
		wm_out_printf(out, "Search: %s_", browser->search.text);
		return;
	}
	if (has_stacks)
		wm_out_text(out, shows_callees(browser) ? "Enter callees  c callers  "
							: "Enter callers  c callees  ");
	wm_out_text(out, browser->annotate ? "a annotate  / search  " : "/ search  ");
	if (browser->steps.count || browser->search.text[0])
		wm_out_text(out, "Esc back  ");
	else if (has_stacks)
		wm_out_text(out, browser->by_total ? "t by self  " : "t by total  ");
	wm_out_printf(out, "%sq quit", browser->own_keys ?: "");
}

static const char *title_of_names(const struct cli_browser *browser)
{
	if (browser->steps.count)
		return shows_callees(browser) ? "Callee" : "Caller";
	return browser->recent->sums_by ? "Thread" : "Function";
}

static void write_table(const struct cli_browser *browser, struct wm_out *out)
{
	WM_CLEANUP(wm_grid_free) struct wm_grid grid = {};
	const struct wm_ranking *ranking = &browser->ranking;
	size_t end = WM_MIN(browser->first_row + browser->rows_shown, ranking->rows.count);
	unsigned sums_by = browser->recent->sums_by;

	/* As wide as 100.00%, so that the columns stay where they are. */
	wm_grid_column(&grid, "   Self", WM_COLUMN_NUMBER);
	if (!sums_by)
		wm_grid_column(&grid, "  Total", WM_COLUMN_NUMBER);
	if (browser->shows_samples)
		wm_grid_column(&grid, "Samples", WM_COLUMN_NUMBER);
	if (sums_by != WM_BY(COMM))
		wm_grid_column(&grid, "Object", WM_COLUMN_NAME);
	if (sums_by != WM_BY(DSO))
		wm_grid_column(&grid, title_of_names(browser), WM_COLUMN_NAME);
	for (size_t i = browser->first_row; i < end; i++) {
		const struct wm_ranked *row = &ranking->rows.items[i];
		struct wm_recent_function_key function = function_of(browser, row->function);

		wm_grid_printf(&grid, row->self ? "%.2f%%" : "-",
			       wm_percent(row->self, ranking->all.period));
		if (!sums_by)
			wm_grid_printf(&grid, "%.2f%%",
				       wm_percent(row->total, ranking->all.period));
		if (browser->shows_samples)
			wm_grid_copy(&grid, wm_count_text(row->samples).text);
		if (sums_by != WM_BY(COMM))
			wm_grid_text(&grid, function.dso ? wm_base_name(function.dso) : "(thread)");
		if (sums_by != WM_BY(DSO))
			wm_grid_text(&grid, is_own_time(browser, row->function) ? "(self)"
										: function.name);
	}
	wm_grid_print(&grid, browser->columns, out);
}

void cli_browser_print(struct cli_browser *browser, struct cli_screen screen, struct wm_out *out)
{
	browser->columns = screen.columns;
	browser->rows_shown = screen.rows;
	wm_out_text(out, wm_out_string(&browser->heading));
	write_subject(browser, out);
	write_table(browser, out);
}

int cli_browser_draw(struct cli_browser *browser, struct cli_display *display)
{
	if (browser->listing.text.size)
		return cli_pager_draw(&browser->listing, display);

	WM_AUTO_OUT struct wm_out text = WM_OUT_MEMORY;
	struct cli_screen screen = cli_display_clear(display);
	size_t above = cli_count_lines(wm_out_string(&browser->heading)),
	       chosen = chosen_row(browser);
	size_t rows = WM_MAX(screen.rows, above + ROWS_AROUND + 1) - above - ROWS_AROUND;
	size_t titles = above + 1, keys = titles + 1 + rows;

	browser->first_row = WM_MIN(browser->first_row, chosen);
	if (chosen >= browser->first_row + rows)
		browser->first_row = chosen + 1 - rows;
	cli_browser_print(browser, (struct cli_screen){ screen.columns, rows }, &text);
	cli_display_lines(display, 0, keys, wm_out_string(&text));
	cli_display_style(display, titles, CLI_BOLD);
	if (browser->ranking.rows.count)
		cli_display_style(display, titles + 1 + chosen - browser->first_row, CLI_REVERSE);
	text.size = 0;
	write_keys(browser, &text);
	cli_display_lines(display, keys, 1, wm_out_string(&text));
	cli_display_show(display);
	return text.error;
}

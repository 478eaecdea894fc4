#include "cli/terminal/pager.h"

#include <stdio.h>

size_t cli_move(size_t position, int key, size_t page, size_t last)
{
	switch (key) {
	case CLI_KEY_UP:
	case 'k':
		return position - (position > 0);
	case CLI_KEY_DOWN:
	case 'j':
		return WM_MIN(position + 1, last);
	case CLI_KEY_PAGE_UP:
		return position - WM_MIN(position, page);
	case CLI_KEY_PAGE_DOWN:
		return WM_MIN(position + page, last);
	case CLI_KEY_HOME:
		return 0;
	case CLI_KEY_END:
		return last;
	default:
		return position;
	}
}

void cli_pager_press(struct cli_pager *pager, int key)
{
	size_t count = cli_count_lines(wm_out_string(&pager->text));

	pager->first_line = cli_move(pager->first_line, key == ' ' ? CLI_KEY_PAGE_DOWN : key,
				     pager->rows_shown, count - WM_MIN(count, pager->rows_shown));
}

int cli_pager_draw(struct cli_pager *pager, struct cli_display *display)
{
	const char *text = wm_out_string(&pager->text);
	size_t count = cli_count_lines(wm_out_string(&pager->text));
	char keys[80];

	pager->rows_shown = WM_MAX(cli_display_clear(display).rows, 2U) - 1;
	for (size_t i = 0; i < WM_MIN(pager->first_line, count); i++)
		text = strchr(text, '\n') + 1;
	cli_display_lines(display, 0, pager->rows_shown, text);
	snprintf(keys, sizeof(keys), "Lines %zu-%zu of %zu  Esc back  q quit",
		 pager->first_line + 1, WM_MIN(pager->first_line + pager->rows_shown, count),
		 count);
	cli_display_lines(display, pager->rows_shown, 1, keys);
	cli_display_style(display, pager->rows_shown, CLI_REVERSE);
	cli_display_show(display);
	return pager->text.error;
}

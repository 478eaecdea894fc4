#include "analysis/script_heading.h"

#include "base/escape.h"

enum { COMM_WIDTH = 16, ID_WIDTH = 5, CPU_WIDTH = 3, SECONDS_WIDTH = 5 };

/* All up to the decimal point. */
static void write_start(const struct wm_heading *heading, struct wm_out *out)
{
	uint64_t fields = heading->fields;

	if (fields & WM_FIELD(COMM)) {
		size_t width = wm_plain_width(heading->comm);

		if (!heading->above_stack && width < COMM_WIDTH)
			wm_out_repeat(out, ' ', COMM_WIDTH - width);
		wm_out_plain(out, heading->comm);
		wm_out_char(out, ' ');
	}
	if (fields & WM_FIELD(PID) && fields & WM_FIELD(TID))
		wm_out_printf(out, "%*d/%-*d ", ID_WIDTH, heading->pid, ID_WIDTH, heading->tid);
	else if (fields & (WM_FIELD(PID) | WM_FIELD(TID)))
		wm_out_printf(out, "%*d ", ID_WIDTH,
			      fields & WM_FIELD(PID) ? heading->pid : heading->tid);
	if (fields & WM_FIELD(CPU) && heading->cpu >= 0) {
		wm_out_char(out, '[');
		wm_out_decimal(out, (uint64_t)heading->cpu, CPU_WIDTH, '0');
		wm_out_text(out, "] ");
	}
	if (fields & WM_FIELD(TIME))
		wm_out_decimal(out, heading->time, SECONDS_WIDTH, ' ');
}

/* False, with the text written to out, if it is too long to keep. */
static bool remember(struct wm_recent_heading *recent, const struct wm_heading *heading,
		     struct wm_out *out)
{
	WM_AUTO_OUT struct wm_out text = WM_OUT_MEMORY;

	write_start(heading, &text);
	if (text.error || text.size > sizeof(recent->text)) {
		write_start(heading, out);
		return false;
	}
	recent->key = *heading;
	recent->size = text.size;
	memcpy(recent->text, wm_out_string(&text), text.size);
	return true;
}

WM_INLINE void write_fraction(uint32_t value, size_t digits, struct wm_out *out)
{
	char *text = wm_out_claim(out, digits + strlen(".: "));

	if (!text)
		return;
	text[0] = '.';
	text[digits + 1] = ':';
	text[digits + 2] = ' ';
	for (; digits > 0; digits--, value /= 10)
		text[digits] = (char)('0' + value % 10);
}

void wm_write_heading(struct wm_headings *headings, struct wm_heading heading, struct wm_out *out)
{
	uint32_t slot = ((uint32_t)heading.tid + (uint32_t)heading.cpu * 7) % WM_RECENT_HEADINGS;
	struct wm_recent_heading *recent = &headings->recent[slot];
	uint32_t fraction = (uint32_t)(heading.time % WM_SECOND);

	heading.time /= WM_SECOND;
	if (wm_likely(memcmp(&recent->key, &heading, sizeof(heading)) == 0) ||
	    remember(recent, &heading, out))
		wm_out_bytes(out, recent->text, recent->size);
	if (heading.fields & WM_FIELD(TIME) && headings->nanoseconds)
		write_fraction(fraction, 9, out);
	else if (heading.fields & WM_FIELD(TIME))
		write_fraction(fraction / WM_US, 6, out);
}

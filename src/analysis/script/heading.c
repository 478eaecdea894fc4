#include "analysis/script/heading.h"

#include <time.h>

#include "base/text/escape.h"

enum { COMM_WIDTH = 16, ID_WIDTH = 5, CPU_WIDTH = 3, MISC_WIDTH = 6, SECONDS_WIDTH = 5 };

/* perf's. The first five are the CPU's modes, in the kernel's order. */
static const char misc_letters[] = "KUHGgMESp";

enum { DATA_LETTER = 1 << 5, EXEC_LETTER = 1 << 6, OUT_LETTER = 1 << 7, PREEMPT_LETTER = 1 << 8 };

uint16_t wm_misc_letters(struct wm_record_header header)
{
	unsigned mode = header.misc & WM_MISC_MODE_MASK;
	uint16_t letters = mode && mode <= WM_MODE_GUEST_USER ? 1 << (mode - 1) : 0;

	switch (header.type) {
	case WM_RECORD_MMAP:
	case WM_RECORD_MMAP2:
		return letters | (header.misc & WM_MISC_MMAP_DATA ? DATA_LETTER : 0);
	case WM_RECORD_COMM:
		return letters | (header.misc & WM_MISC_COMM_EXEC ? EXEC_LETTER : 0);
	case WM_RECORD_SWITCH:
	case WM_RECORD_SWITCH_CPU_WIDE:
		return letters | (header.misc & WM_MISC_SWITCH_OUT ? OUT_LETTER : 0) |
		       (header.misc & WM_MISC_SWITCH_OUT_PREEMPT ? PREEMPT_LETTER : 0);
	default:
		return letters;
	}
}

static void write_misc(uint16_t letters, struct wm_out *out)
{
	for (unsigned left = letters; left; left &= left - 1)
		wm_out_char(out, misc_letters[__builtin_ctz(left)]);
	wm_out_repeat(out, ' ', MISC_WIDTH - (size_t)__builtin_popcount(letters));
}

/* All that stands before the times. */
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
	if (fields & WM_FIELD(MISC))
		write_misc(heading->misc, out);
}

WM_INLINE bool is_same(const struct wm_heading *a, const struct wm_heading *b)
{
	return a->comm == b->comm && a->fields == b->fields && a->pid == b->pid &&
	       a->tid == b->tid && a->cpu == b->cpu && a->misc == b->misc &&
	       a->above_stack == b->above_stack;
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

/* The start of an array. To copy all of it, whose size is a constant, needs no call. */
WM_INLINE void write_part(const char *array, size_t whole, size_t size, struct wm_out *out)
{
	char *to = wm_out_claim(out, whole);

	if (!to)
		return;
	memcpy(to, array, whole);
	out->size -= whole - size;
}

void wm_write_recent_number(struct wm_recent_number *recent, uint64_t value, size_t width,
			    struct wm_out *out)
{
	if (wm_likely(recent->size && recent->value == value)) {
		write_part(recent->text, sizeof(recent->text), recent->size, out);
		return;
	}

	/* With room for the text and its terminator, this output never grows. */
	struct wm_out text = { recent->text, .capacity = sizeof(recent->text), .fd = -1 };

	wm_out_decimal(&text, value, WM_MIN(width, sizeof(recent->text) - 1), ' ');
	recent->value = value;
	recent->size = text.size;
	wm_out_bytes(out, text.data, text.size);
}

WM_INLINE void write_fraction(uint64_t time, bool nanoseconds, struct wm_out *out)
{
	uint32_t value = (uint32_t)(time % WM_SECOND);
	size_t digits = nanoseconds ? 9 : 6;
	char *text = wm_out_claim(out, digits + 1);

	if (!text)
		return;
	text[0] = '.';
	for (value = nanoseconds ? value : value / WM_US; digits > 0; digits--, value /= 10)
		text[digits] = (char)('0' + value % 10);
}

static void write_time_of_day(const struct wm_headings *headings, uint64_t time, struct wm_out *out)
{
	uint64_t wall = headings->clock->wall_time + (time - headings->clock->sample_time);
	time_t seconds = (time_t)(wall / WM_SECOND);
	struct tm parts;
	char date[64];

	if (!headings->clock->wall_time || !localtime_r(&seconds, &parts) ||
	    !strftime(date, sizeof(date), "%F %T", &parts))
		return;
	wm_out_text(out, date);
	write_fraction(wall, headings->nanoseconds, out);
	wm_out_char(out, ' ');
}

/* Records from before the recording began have no time, and some may come late. */
static uint64_t relative_time(struct wm_headings *headings, uint64_t time)
{
	uint64_t origin = headings->origin ?: time;

	headings->origin = headings->since_previous ? WM_MAX(origin, time) : origin;
	return time - WM_MIN(time, origin);
}

void wm_write_heading(struct wm_headings *headings, const struct wm_heading *heading, uint64_t time,
		      struct wm_out *out)
{
	uint32_t slot = ((uint32_t)heading->tid + (uint32_t)heading->cpu * 7) % WM_RECENT_HEADINGS;
	struct wm_recent_heading *recent = &headings->recent[slot];

	if (wm_likely(is_same(&recent->key, heading)) || remember(recent, heading, out))
		write_part(recent->text, sizeof(recent->text), recent->size, out);
	if (wm_unlikely(heading->fields & WM_FIELD(TOD)))
		write_time_of_day(headings, time, out);
	if (heading->fields & WM_FIELD(TIME)) {
		if (wm_unlikely(headings->since_first || headings->since_previous))
			time = relative_time(headings, time);
		wm_write_recent_number(&headings->seconds, time / WM_SECOND, SECONDS_WIDTH, out);
		write_fraction(time, headings->nanoseconds, out);
		wm_out_text(out, ": ");
	}
}

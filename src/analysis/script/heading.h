/* Who, where and when: how each line of script starts. */
#pragma once

#include "analysis/script/fields.h"

struct wm_heading {
	const char *comm; /* interned */
	uint64_t fields;
	int32_t pid;
	int32_t tid;
	int32_t cpu;
	uint16_t misc;
	bool above_stack; /* then it is not indented, by which other tools know it */
};

/* A number that is mostly the same as on the last line. Zero-initialised is empty. */
struct wm_recent_number {
	uint64_t value;
	size_t size;
	char text[24];
};

/* Writes it as wm_out_decimal would, with spaces. Its width is always the same. */
void wm_write_recent_number(struct wm_recent_number *recent, uint64_t value, size_t width,
			    struct wm_out *out);

enum { WM_RECENT_HEADINGS = 64 };

/* A thread's headings differ only in their times, so the rest of the text is kept. */
struct wm_headings {
	const struct wm_clock_pair *clock;
	bool nanoseconds;
	bool since_first;
	bool since_previous;
	uint64_t origin; /* of such times */
	struct wm_recent_number seconds;
	struct wm_recent_heading {
		struct wm_heading key;
		char text[80];
		size_t size;
	} recent[WM_RECENT_HEADINGS];
};

/* A heading's misc, for a record. */
uint16_t wm_misc_letters(struct wm_record_header header);

void wm_write_heading(struct wm_headings *headings, const struct wm_heading *heading, uint64_t time,
		      struct wm_out *out);

/* Who, where and when: how each line of script starts. */
#pragma once

#include "analysis/script.h"

struct wm_heading {
	const char *comm; /* interned */
	uint64_t fields;
	int32_t pid;
	int32_t tid;
	int32_t cpu;
	uint32_t above_stack; /* then it is not indented, which is how other tools tell the two
				 apart */
	uint64_t time;
};

enum { WM_RECENT_HEADINGS = 64 };

/* A thread's headings differ only in the fraction of the second. Zero-initialised is empty. */
struct wm_headings {
	bool nanoseconds;
	struct wm_recent_heading {
		struct wm_heading key; /* its time is whole seconds */
		char text[80];
		size_t size;
	} recent[WM_RECENT_HEADINGS];
};

void wm_write_heading(struct wm_headings *headings, struct wm_heading heading, struct wm_out *out);

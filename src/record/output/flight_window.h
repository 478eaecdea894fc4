/*
 * A flight recorder's memory: the latest records, in segments that could each begin a file.
 * Zero-initialised is empty.
 */
#pragma once

#include "perfdata/write/writer.h"

#define WM_MAX_WINDOW_SIZE WM_MIB(512)

struct wm_window_segment {
	uint64_t begin;
	uint64_t start_time; /* 0 until it has one */
	struct wm_out prologue;
	struct wm_out records;
};

struct wm_flight_window {
	WM_VEC(struct wm_window_segment) segments;
	bool was_full; /* so it has been shorter than was asked */
};

void wm_window_free(struct wm_flight_window *window);

/* Begins a segment, for the caller to fill. NULL when memory runs out. */
struct wm_window_segment *wm_window_extend(struct wm_flight_window *window, uint64_t begin);
/* Drops the segments that ended before a time, and those beyond the size limit. */
void wm_window_trim(struct wm_flight_window *window, uint64_t time);

/* Adds it all to a file that has just begun, and sets the header's start time. */
int wm_window_write(const struct wm_flight_window *window, struct wm_writer *writer,
		    struct wm_header *header);

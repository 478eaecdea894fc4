/* Names the frames of readings, from code objects that are each read once. */
#pragma once

#include "language/python/lines.h"
#include "language/python/objects.h"
#include "language/python/reader.h"

/* Zero-initialised is empty. */
struct wm_python_codes {
	WM_TABLE(struct wm_python_code {
		struct wm_python_code_key {
			uint64_t address;
			uint32_t fingerprint;
			int32_t instruction; /* only among the places */
		} key;
		struct wm_source_frame source; /* with its first line */
		struct wm_bytes lines;
	}) all;
	WM_TABLE(struct wm_python_place {
		struct wm_python_code_key key;
		uint32_t number;
	}) places;
	struct wm_arena arena;
	size_t size;
	struct wm_python_reader *reader;
	struct wm_bytes notes; /* that came with the current reading; see cpython/reading.h */
};

void wm_python_codes_free(struct wm_python_codes *codes);

/* The frame's number: 0 if it cannot be named, and WM_NONE if it is only CPython's own device. */
uint32_t wm_python_name_frame(struct wm_python_codes *codes, struct wm_python_heap heap,
			      struct wm_language_frames *frames,
			      const struct wm_python_frame *frame);

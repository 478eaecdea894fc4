/* The frames of Python, Java and JavaScript that a recorder has met, each with a number. */
#pragma once

#include "base/strings.h"
#include "object/place.h"

/* Zero-initialised is empty. */
struct wm_language_frames {
	struct wm_strings strings;
	size_t text_size;
	WM_TABLE(struct wm_language_frame {
		struct wm_language_frame_key {
			const char *function;
			const char *file;
			uint32_t line;
			uint32_t caller; /* the frame that it is inlined into, or 0 */
		} key;
		uint32_t depth;
	}) all;
};

void wm_language_frames_free(struct wm_language_frames *frames);

/*
 * Copies the strings. The number is 0, which has no name, if memory runs out or the frames are too
 * many. Calls that are inlined too deeply count as their caller.
 */
uint32_t wm_language_frames_add(struct wm_language_frames *frames, struct wm_source_frame frame,
				uint32_t caller);
void wm_language_frames_describe(const struct wm_language_frames *frames, uint64_t number,
				 struct wm_place *place);

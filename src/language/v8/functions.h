/* The names, files and lines of JavaScript's functions. */
#pragma once

#include "language/v8/heap.h"

/* Zero-initialised with its heap and frames is ready. */
struct wm_v8_namer {
	struct wm_v8_heap heap;
	struct wm_language_frames *frames;
	WM_TABLE(struct wm_v8_script {
		struct wm_v8_script_key { /* not its address, since it moves */
			int32_t id;
			uint32_t length;
			uint32_t name_hash;
		} key;
		bool is_read;
		wm_u32_vec line_ends;
	}) scripts;
	size_t lines;
};

void wm_v8_namer_free(struct wm_v8_namer *namer);

/*
 * The number of the frame of a SharedFunctionInfo, inlined into caller unless that is 0. position
 * is in its script's characters, or negative. 0 if shared is something else.
 */
uint32_t wm_v8_name_function(struct wm_v8_namer *namer, uint64_t shared, int32_t position,
			     uint32_t caller);

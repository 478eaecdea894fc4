/*
 * V8, as in Node.js 20 to 26. Its frames are on the native stack and have frame pointers. The
 * function in a frame is young and may have moved since the sample, so it is only a hint: optimized
 * code says itself whose it is, and otherwise the function must have the frame's bytecode.
 */
#pragma once

#include "language/v8/code.h"

extern const struct wm_vm_ops wm_v8_ops;

/* The state of an open one. */
struct wm_v8 {
	struct wm_v8_layout layout;
	struct wm_v8_namer namer;
	WM_TABLE(struct wm_v8_site {
		uint64_t key; /* an instruction */
		uint64_t trusted_until;
		uint64_t stream;
		uint64_t identity;
		uint64_t bytecode; /* these two are for baseline code */
		int32_t offset;
		uint32_t number; /* and this for other code */
	}) sites;
	WM_TABLE(struct wm_v8_bytecode {
		uint64_t key; /* its array */
		uint64_t trusted_until;
		uint64_t shared;
		uint64_t identity;
	}) bytecodes;
	WM_TABLE(struct wm_v8_place {
		struct wm_v8_place_key {
			uint64_t identity; /* of the bytecode */
			int64_t offset;
		} key;
		uint32_t number;
	}) places;
};

/*
 * What lies between a frame and the next one in: the functions that left by a tail call, and which
 * of several merged functions each was. Only what the code and its call sites leave no doubt about.
 */
#pragma once

#include "object/object.h"

enum { WM_MAX_JUMPS = 8 };

/* Zero-initialised is a plain call. */
struct wm_call_path {
	uint32_t callee_variant;
	uint32_t count;
	struct wm_jump {
		uint64_t offset; /* of a byte of the instruction */
		uint32_t variant;
		bool in_callees_file; /* else in the caller's */
	} jumps[WM_MAX_JUMPS];        /* outermost first */
};

static inline bool wm_call_is_plain(const struct wm_call_path *path)
{
	return !path->count && !path->callee_variant;
}

struct wm_call_end {
	struct wm_object *object;
	uint64_t offset; /* for a caller, of its call's last byte */
};

/* Returns 1 if a call from or into the object can be other than plain. Loads its symbols. */
int wm_object_tells_of_calls(struct wm_object *object);

/* Without wants_jumps they are sought only if that may tell merged functions apart. */
int wm_call_path_find(struct wm_call_end caller, struct wm_call_end callee, bool wants_jumps,
		      struct wm_call_path *path);

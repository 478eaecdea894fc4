/* Lets a language's runtime see each frame as it is unwound, and step over those that are its own.
 */
#pragma once

#include "unwind/program.h"

struct wm_walk;
struct wm_walk_frame;

struct wm_guide {
	/* Returns false to leave the walk's frame to the unwinder. */
	bool (*step)(void *context, const struct wm_walk *walk, struct wm_walk_frame *caller,
		     enum wm_outcome *outcome);
	void *context;
};

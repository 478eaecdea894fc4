/* The profile's stacks as the public API shows them. Each is named once, when first asked for. */
#pragma once

#include <waymark/recording.h>

#include "profile/profile.h"

/* Zero-initialised is empty. */
struct wm_api_frames {
	WM_VEC(const struct wm_recording_frame *) by_stack;
	wm_u32_vec unnamed;
	struct wm_arena arena;
};

void wm_api_frames_free(struct wm_api_frames *frames);

/* The innermost frame of a stack that is not empty. NULL when memory runs out. */
const struct wm_recording_frame *wm_api_frames_of(struct wm_api_frames *frames,
						  struct wm_profile *profile, uint32_t stack);

#include "api/frames.h"

void wm_api_frames_free(struct wm_api_frames *frames)
{
	wm_vec_free(&frames->by_stack);
	wm_vec_free(&frames->unnamed);
	wm_arena_free(&frames->arena);
}

/* Adds the frames of a location, which are several where code was inlined, below a caller. */
static const struct wm_recording_frame *add_location(struct wm_api_frames *frames,
						     struct wm_profile *profile, uint32_t location,
						     const struct wm_recording_frame *caller)
{
	const struct wm_frames *names = wm_names_of(wm_profile_names(profile), location);
	struct wm_recording_frame *added =
		names ? wm_arena_alloc(&frames->arena, names->count * sizeof(*added)) : NULL;

	if (!added)
		return NULL;

	struct wm_location_key place = wm_profile_location(profile, location)->key;

	for (uint32_t i = 0; i < names->count; i++) {
		added[i] = (struct wm_recording_frame){
			.caller = caller,
			.function = names->items[i].function,
			.dso = wm_profile_dso_at(profile, location)->key.name,
			.offset = location == WM_CUT_LOCATION ? 0 : place.offset,
			.file = names->items[i].file,
			.line = names->items[i].line,
			.inlined = i > 0,
			.in_kernel = place.in_kernel != 0,
		};
		caller = &added[i];
	}
	return caller;
}

const struct wm_recording_frame *wm_api_frames_of(struct wm_api_frames *frames,
						  struct wm_profile *profile, uint32_t stack)
{
	if (!wm_vec_extend_to(&frames->by_stack, (size_t)stack + 1))
		return NULL;
	frames->unnamed.count = 0;
	for (; stack != WM_EMPTY_STACK && !frames->by_stack.items[stack];
	     stack = wm_stack_top(wm_profile_stacks(profile), stack).caller)
		if (!wm_vec_push(&frames->unnamed, stack))
			return NULL;

	const struct wm_recording_frame *frame = frames->by_stack.items[stack];

	for (size_t i = frames->unnamed.count; i-- > 0;) {
		stack = frames->unnamed.items[i];
		frame = add_location(frames, profile,
				     wm_stack_top(wm_profile_stacks(profile), stack).location,
				     frame);
		if (!frame)
			return NULL;
		frames->by_stack.items[stack] = frame;
	}
	return frame;
}

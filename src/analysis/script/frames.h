/* The text of stacks. Each location's lines are made once, and copied from then on. */
#pragma once

#include "analysis/script/fields.h"

/* Free it even if it was never used. */
struct wm_frame_texts {
	struct wm_profile *profile;
	uint64_t fields;
	bool on_one_line; /* the text ends a sample's line, and is not a line of a stack */
	WM_VEC(struct wm_frame_text {
		const char *start;
		size_t size;
	}) by_location;
	struct wm_arena arena;
	/* Stacks that have the same callers mostly come again, and get all their lines in one copy.
	 */
	WM_VEC(struct wm_caller_text {
		uint32_t stack;
		uint32_t sightings;
		uint64_t limit;
		struct wm_out text; /* empty unless it has been kept */
	}) callers;
	/* Guesses at coming stacks, on their way into the cache. */
	uint32_t later;
	struct wm_stack_key sooner;
};

void wm_frame_texts_free(struct wm_frame_texts *texts);

/* Prefetches for a stack that will likely be written soon, one step at each call. */
void wm_frame_texts_expect(struct wm_frame_texts *texts, uint32_t stack);

int wm_frame_texts_write(struct wm_frame_texts *texts, uint32_t location, struct wm_out *out);
/* Each location of the stack, innermost first, up to limit of them. */
int wm_frame_texts_write_stack(struct wm_frame_texts *texts, uint32_t stack, uint64_t limit,
			       struct wm_out *out);

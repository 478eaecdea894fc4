/*
 * The frames of Go code, from the table that its runtime uses, which stripping leaves in place.
 * Reads that of Go 1.18 and later on 64-bit machines. Addresses are link-time addresses.
 */
#pragma once

#include "object/object.h"

/* Borrows from the object. Zero-initialised has no functions. */
struct wm_go_frames {
	struct wm_bytes table;
	uint64_t text, function_count;
	uint64_t names, deltas, functions; /* offsets in table */
	uint8_t quantum;                   /* the unit of distances between instructions */
	uint8_t flags_at;                  /* in a function's entry */
};

struct wm_go_frame {
	uint32_t size;       /* how far the function has lowered SP */
	bool outermost;      /* nothing called it */
	bool switches_stack; /* size may mean nothing */
};

struct wm_go_frames wm_go_frames_of(struct wm_object *object);
bool wm_go_frames_find(const struct wm_go_frames *go, uint64_t address, struct wm_go_frame *frame);

/*
 * From the printed stacks of perf script to call chains and the names of their addresses. A frame
 * keeps the address that was printed as its offset, unless another frame of its object has it.
 */
#pragma once

#include "base/error.h"
#include "formats/script/samples.h"

/* Each object has so much of a made-up address space to itself. */
enum { WM_SCRIPT_OBJECT_BITS = 48, WM_SCRIPT_MAX_OBJECTS = 16000 };
enum { WM_SCRIPT_KERNEL };

/* Zero-initialised but for the samples is empty. */
struct wm_script_places {
	const struct wm_script_samples *samples;
	struct wm_strings objects;
	wm_u64_vec chain; /* of the latest sample */

	/* A frame with those inlined into it. Only the outermost of a run has an address. */
	WM_TABLE(struct wm_script_place {
		struct wm_script_place_key {
			struct wm_script_call call;
			uint32_t inner; /* or WM_NONE */
			uint16_t returns;
			uint16_t in_kernel;
		} key;
		uint64_t address; /* in a chain; 0 until it is in one */
	}) all;
	WM_TABLE(struct wm_script_spot {
		struct wm_script_spot_key {
			uint64_t object;
			uint64_t offset;
		} key;
		uint32_t place;
	}) spots;
	uint64_t spare_offsets;
	size_t too_deep;
	bool has_kernel_limit; /* stacks that are just as deep as the kernel allows are cut */
};

void wm_script_places_free(struct wm_script_places *places);

/* Fills in chain. */
int wm_script_places_chain(struct wm_script_places *places, const struct wm_script_sample *sample,
			   struct wm_error *err);
/* The object of an entry of a chain; WM_SCRIPT_KERNEL for those that need no mapping. */
static inline uint32_t wm_script_object_at(const struct wm_script_places *places, uint64_t address)
{
	uint64_t object = address >> WM_SCRIPT_OBJECT_BITS;

	return object < places->objects.all.count ? (uint32_t)object : WM_SCRIPT_KERNEL;
}

/* Comes last. */
int wm_script_places_embed(struct wm_script_places *places, struct wm_out *names);

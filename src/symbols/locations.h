/*
 * From an address in a process to a location: a byte of a dso, the same in every process that maps
 * it. Each distinct one gets a dense id, so that all later work is done once for it.
 */
#pragma once

#include "symbols/calls.h"

/* The location that stands for the missing root of a cut stack. */
enum { WM_CUT_LOCATION };

/* How an address was reached: a cpu mode, with this bit if it is a return address. */
enum { WM_RETURN_ADDRESS = 8 };

struct wm_location {
	struct wm_location_key {
		uint64_t
			offset; /* of a byte of the instruction, so one less for a return address */
		uint32_t dso;
		uint16_t is_return;
		uint16_t in_kernel;
		uint32_t occupant; /* counts the generated code that has been there */
		uint32_t variant;  /* see object/place.h */
	} key;
	uint64_t first_seen;
	uint64_t last_sought; /* past the cache, which each new epoch empties */
	uint64_t replaced;    /* when other generated code took the place, as far as is known */
};

enum { WM_LOCATION_CACHE_BITS = 16, WM_NOTED_CALL_BITS = 15 };

struct wm_locations {
	struct wm_symbolizer *symbolizer;
	WM_TABLE(struct wm_location) all;
	struct wm_calls calls;
	enum { WM_CALLS_UNUSED, WM_CALLS_FOR_NAMES, WM_CALLS_WITH_JUMPS } use_of_calls;

	struct wm_cached_location {
		uint64_t address;
		uint64_t view; /* with how in its low bits */
		uint32_t location;
	} * cache;
	uint64_t *noted_calls; /* hashes of those that the recorder has lately put in calls */
	uint64_t epoch;        /* moves when something changes for every process */
	uint64_t kernel_version;
	uint64_t next_replacement;
};

/* A process at a time. Views with equal ids give equal answers. */
struct wm_view {
	uint64_t id;
	uint64_t time;
	const struct wm_process *process;
};

int wm_locations_init(struct wm_locations *locations, struct wm_symbolizer *symbolizer);
void wm_locations_free(struct wm_locations *locations);

/* Drops the locations not seen since a time, which must be that of an earlier call. Ids change. */
void wm_locations_forget(struct wm_locations *locations, uint64_t since);

enum { WM_HOW_BITS = 4, WM_EPOCH_SHIFT = 36 };

WM_INLINE struct wm_view wm_locations_view(struct wm_locations *locations,
					   const struct wm_process *process, uint64_t time)
{
	uint64_t kernel_version = locations->symbolizer->machine->kernel->version;

	if (wm_unlikely(time >= locations->next_replacement ||
			kernel_version != locations->kernel_version)) {
		locations->epoch += WM_BIT(WM_EPOCH_SHIFT);
		locations->kernel_version = kernel_version;
		locations->next_replacement = UINT64_MAX;
	}
	return (struct wm_view){ locations->epoch + (process->space->version << WM_HOW_BITS), time,
				 process };
}

/* Where an address leads. One outside all mappings stays as it is, in a dso for its mode. */
struct wm_code_point wm_view_point(const struct wm_machine *machine, const struct wm_view *view,
				   uint64_t address, enum wm_cpu_mode mode);

uint32_t wm_locate_uncached(struct wm_locations *locations, const struct wm_view *view,
			    uint64_t address, unsigned how);

/* WM_NONE when memory runs out. */
WM_INLINE uint32_t wm_locate(struct wm_locations *locations, const struct wm_view *view,
			     uint64_t address, unsigned how)
{
	bool shared = (how & WM_MISC_MODE_MASK) == WM_MODE_KERNEL;
	uint64_t tag = (shared ? locations->epoch : view->id) | how;
	uint64_t slot = (address + (tag << 20)) * UINT64_C(0x9e3779b97f4a7c15) >>
			(64 - WM_LOCATION_CACHE_BITS);
	struct wm_cached_location *cached = &locations->cache[slot];

	if (wm_unlikely(cached->address != address || cached->view != tag)) {
		uint32_t location = wm_locate_uncached(locations, view, address, how);

		*cached = (struct wm_cached_location){ address, location == WM_NONE ? 0 : tag,
						       location };
	}
	return cached->location;
}

int wm_locations_note_call(struct wm_locations *locations, uint32_t caller, uint32_t callee,
			   uint64_t time);

/* The same for the recorder, of a return address, which it notes as callee's caller. */
WM_INLINE uint32_t wm_locate_caller(struct wm_locations *locations, const struct wm_view *view,
				    uint64_t address, enum wm_cpu_mode mode, uint32_t callee)
{
	uint32_t caller = wm_locate(locations, view, address, mode | WM_RETURN_ADDRESS);
	uint64_t hash =
		wm_hash_mix(wm_hash_mix(1, locations->epoch), (uint64_t)caller << 32 | callee);
	uint64_t *noted = &locations->noted_calls[hash >> (64 - WM_NOTED_CALL_BITS)];

	if (*noted == hash || mode != WM_MODE_USER || caller == WM_NONE)
		return caller;
	if (wm_locations_note_call(locations, caller, callee, view->time) < 0)
		return WM_NONE;
	*noted = hash;
	return caller;
}

/*
 * For readers: the locations that stand in a callee's place below this caller, outermost first.
 * Returns how many there are, which is 0 if it stands for itself. They last until the next call.
 */
int wm_locations_of_call(struct wm_locations *locations, uint32_t caller, uint32_t callee,
			 const uint32_t **path);

static inline struct wm_code_point wm_location_point(const struct wm_location *location)
{
	return (struct wm_code_point){ location->key.dso, location->key.offset,
				       location->first_seen, location->key.variant };
}

/* A compilation unit: how its addresses and ranges are encoded, and where its DIEs are. */
#pragma once

#include "object/dwarf/die.h"

/* Addresses from start up to end belong to owner, whose meaning is the user's. */
struct wm_range {
	uint64_t start;
	uint64_t end;
	uint32_t owner;
};

typedef WM_VEC(struct wm_range) wm_range_vec;

/*
 * Ranges as they are collected. Only those that start within code are kept: linkers move the
 * debug information of what they discard to address 0 or thereabouts.
 */
struct wm_ranges {
	wm_range_vec all;
	struct wm_range code;
	uint64_t budget; /* entries that may still be read, since DIEs can share one long list */
};

struct wm_unit {
	struct wm_dwarf_view *main; /* the linked file's sections */
	struct wm_cu *cu;           /* in them too, unless it is split */
	uint64_t base_address;
	uint64_t addresses_base; /* in .debug_addr */
	uint64_t ranges_base;    /* in .debug_rnglists; for GNU's split units in .debug_ranges */
	uint64_t lines_offset;   /* UINT64_MAX if there are none */
	const char *directory;   /* may be NULL */
};

struct wm_unit wm_unit_of(struct wm_cu *cu);
/* An attribute that is an address; 0 if the DIE has none. */
uint64_t wm_unit_address(const struct wm_unit *unit, const struct wm_die *die, unsigned name);

static inline bool wm_range_holds(const struct wm_range *range, uint64_t address)
{
	return address >= range->start && address < range->end;
}

int wm_ranges_add(struct wm_ranges *ranges, struct wm_range range);
/* Adds the ranges of a DIE's code. */
int wm_ranges_add_die(struct wm_ranges *ranges, const struct wm_unit *unit,
		      const struct wm_die *die, uint32_t owner);

void wm_ranges_sort(struct wm_range *ranges, size_t count);
/* The owner of address among sorted ranges, or WM_NONE. */
uint32_t wm_ranges_find(const struct wm_range *ranges, size_t count, uint64_t address);

/*
 * Which unit holds an address. .debug_aranges answers where it can. The units themselves are listed
 * only once it has failed, since that takes a pass over all of .debug_info.
 */
#pragma once

#include "object/dwarf/unit.h"

/* Start with info and the ranges' bounds. */
struct wm_unit_index {
	struct wm_info *info;
	struct wm_ranges ranges;
	WM_TABLE(struct wm_listed_unit {
		uint64_t key; /* its offset in .debug_info */
		bool is_expected;
	}) units;
	bool listed_all;
};

int wm_unit_index_read_aranges(struct wm_unit_index *index);
void wm_unit_index_free(struct wm_unit_index *index);

/* Takes rising addresses that will be asked about, and puts them in the order of their units. */
int wm_unit_index_expect(struct wm_unit_index *index, wm_u64_vec *addresses);
/* Returns 1 and the unit's offset, or 0 if none holds the address. */
int wm_unit_index_find(struct wm_unit_index *index, uint64_t address, uint64_t *offset);
/* NULL unless a readable unit begins there. */
struct wm_cu *wm_unit_index_load(struct wm_unit_index *index, uint64_t offset);

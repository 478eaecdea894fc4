/*
 * Split DWARF: the linked file has only a skeleton of each unit, whose DIEs lie in a .dwo file or
 * in a .dwp package beside the binary. A unit is used only if it has the skeleton's id.
 */
#pragma once

#include "object/dwarf/unit.h"
#include "object/place.h"

/* Zero-initialised, but for the first two members, is empty. */
struct wm_splits {
	const char *binary_path;
	const struct wm_search *search;
	struct wm_dwarf_view package; /* its elf is NULL if there is none */
	bool sought_package;
	bool warned;
	WM_VEC(struct wm_split *) opened;
};

/* If unit is a skeleton, points it at its DIEs; or warns, and leaves it as it is. */
int wm_splits_resolve(struct wm_splits *splits, struct wm_unit *unit);
void wm_splits_free(struct wm_splits *splits);

/* A function's calls, and the jumps by which it leaves, as DWARF 5 or GNU records them. */
#pragma once

#include "object/dwarf/names.h"
#include "object/dwarf/unit.h"

struct wm_call_site {
	uint64_t address; /* of the instruction's last byte, or of its first */
	bool is_first_byte;
	const char *callee; /* NULL if it is reached through a pointer */
};

enum wm_site_kind { WM_SITES_OF_CALLS, WM_SITES_OF_JUMPS };

struct wm_call_sites {
	const struct wm_call_site *items; /* by address */
	size_t count;
	bool has_all_jumps;
};

/* The sites are put in arena. */
int wm_call_sites_read(const struct wm_unit *unit, const struct wm_die *function,
		       enum wm_site_kind kind, struct wm_die_names *names, struct wm_arena *arena,
		       struct wm_call_sites *sites);

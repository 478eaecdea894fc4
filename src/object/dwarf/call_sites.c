#include "object/dwarf/call_sites.h"

#include <dwarf.h>

struct walk {
	const struct wm_unit *unit;
	struct wm_die_names *names;
	WM_VEC(struct wm_call_site) sites;
};

static enum wm_site_kind kind_of(const struct wm_die *site)
{
	return wm_die_has(site, DW_AT_call_tail_call) || wm_die_has(site, DW_AT_GNU_tail_call)
		       ? WM_SITES_OF_JUMPS
		       : WM_SITES_OF_CALLS;
}

static int add_site(struct walk *walk, const struct wm_die *die)
{
	uint64_t after = wm_unit_address(walk->unit, die, DW_AT_call_return_pc)
				 ?: wm_unit_address(walk->unit, die, DW_AT_low_pc);
	struct wm_call_site site = {
		.address = after ? after - 1 : wm_unit_address(walk->unit, die, DW_AT_call_pc),
		.is_first_byte = !after,
	};
	struct wm_die callee;

	if ((wm_die_follow(die, DW_AT_call_origin, &callee) ||
	     wm_die_follow(die, DW_AT_abstract_origin, &callee)) &&
	    wm_die_names_of_function(walk->names, &callee, &site.callee) < 0)
		return -ENOMEM;
	return wm_vec_push(&walk->sites, site) ? 0 : -ENOMEM;
}

static bool may_hold_sites(unsigned tag)
{
	return tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block ||
	       tag == DW_TAG_try_block || tag == DW_TAG_catch_block;
}

static int add_sites(struct walk *walk, const struct wm_die *function, enum wm_site_kind kind)
{
	struct wm_die_walk below = { *function };

	for (bool descend = true; wm_die_walk_next(&below, descend);) {
		unsigned tag = below.die.abbrev->tag;

		if ((tag == DW_TAG_call_site || tag == DW_TAG_GNU_call_site) &&
		    kind_of(&below.die) == kind && add_site(walk, &below.die) < 0)
			return -ENOMEM;
		descend = may_hold_sites(tag);
	}
	return 0;
}

static bool promises_all_jumps(const struct wm_die *function)
{
	return wm_die_has(function, DW_AT_call_all_calls) ||
	       wm_die_has(function, DW_AT_call_all_tail_calls) ||
	       wm_die_has(function, DW_AT_GNU_all_call_sites) ||
	       wm_die_has(function, DW_AT_GNU_all_tail_call_sites);
}

static int by_address(const void *left, const void *right)
{
	return WM_COMPARE(((const struct wm_call_site *)left)->address,
			  ((const struct wm_call_site *)right)->address);
}

int wm_call_sites_read(const struct wm_unit *unit, const struct wm_die *function,
		       enum wm_site_kind kind, struct wm_die_names *names, struct wm_arena *arena,
		       struct wm_call_sites *sites)
{
	struct walk walk = { unit, names };
	int rc = add_sites(&walk, function, kind);

	wm_vec_sort(&walk.sites, by_address);
	*sites = (struct wm_call_sites){ .has_all_jumps = promises_all_jumps(function) };
	if (rc == 0 && walk.sites.count) {
		sites->items = wm_arena_copy(arena, walk.sites.items,
					     walk.sites.count * sizeof(*sites->items));
		sites->count = sites->items ? walk.sites.count : 0;
		rc = sites->items ? 0 : -ENOMEM;
	}
	wm_vec_free(&walk.sites);
	return rc;
}

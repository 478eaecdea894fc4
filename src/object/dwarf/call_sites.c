#include "object/dwarf/call_sites.h"

#include <dwarf.h>

enum { MAX_DEPTH = 128 };

struct walk {
	const struct wm_unit *unit;
	struct wm_die_names *names;
	const void *latest; /* a damaged sibling link must not lead over the same DIEs again */
	enum wm_site_kind kind;
	bool too_deep;
	WM_VEC(struct wm_call_site) sites;
};

static enum wm_site_kind kind_of(Dwarf_Die *site)
{
	return dwarf_hasattr(site, DW_AT_call_tail_call) || dwarf_hasattr(site, DW_AT_GNU_tail_call)
		       ? WM_SITES_OF_JUMPS
		       : WM_SITES_OF_CALLS;
}

static int add_site(struct walk *walk, Dwarf_Die *die)
{
	uint64_t after = wm_unit_address(walk->unit, die, DW_AT_call_return_pc)
				 ?: wm_unit_address(walk->unit, die, DW_AT_low_pc);
	struct wm_call_site site = {
		.address = after ? after - 1 : wm_unit_address(walk->unit, die, DW_AT_call_pc),
		.is_first_byte = !after,
	};
	Dwarf_Die callee;

	if ((wm_die_follow(die, DW_AT_call_origin, &callee) ||
	     wm_die_follow(die, DW_AT_abstract_origin, &callee)) &&
	    wm_die_names_of_function(walk->names, &callee, &site.callee) < 0)
		return -ENOMEM;
	return wm_vec_push(&walk->sites, site) ? 0 : -ENOMEM;
}

static int walk_children(struct walk *walk, Dwarf_Die *parent, int depth)
{
	Dwarf_Die die;
	int rc = 0;

	walk->too_deep |= depth == MAX_DEPTH;
	for (int end = dwarf_child(parent, &die);
	     !end && rc == 0 && !walk->too_deep && die.addr > walk->latest;
	     end = dwarf_siblingof(&die, &die)) {
		walk->latest = die.addr;
		switch (dwarf_tag(&die)) {
		case DW_TAG_call_site:
		case DW_TAG_GNU_call_site:
			rc = kind_of(&die) == walk->kind ? add_site(walk, &die) : 0;
			break;
		case DW_TAG_inlined_subroutine:
		case DW_TAG_lexical_block:
		case DW_TAG_try_block:
		case DW_TAG_catch_block:
			rc = walk_children(walk, &die, depth + 1);
			break;
		default:
			break;
		}
	}
	return rc;
}

static bool promises_all_jumps(Dwarf_Die *function)
{
	return dwarf_hasattr(function, DW_AT_call_all_calls) ||
	       dwarf_hasattr(function, DW_AT_call_all_tail_calls) ||
	       dwarf_hasattr(function, DW_AT_GNU_all_call_sites) ||
	       dwarf_hasattr(function, DW_AT_GNU_all_tail_call_sites);
}

static int by_address(const void *left, const void *right)
{
	return WM_COMPARE(((const struct wm_call_site *)left)->address,
			  ((const struct wm_call_site *)right)->address);
}

int wm_call_sites_read(const struct wm_unit *unit, Dwarf_Die *function, enum wm_site_kind kind,
		       struct wm_die_names *names, struct wm_arena *arena,
		       struct wm_call_sites *sites)
{
	struct walk walk = { unit, names, function->addr, kind };
	int rc = walk_children(&walk, function, 0);

	wm_vec_sort(&walk.sites, by_address);
	*sites = (struct wm_call_sites){ .has_all_jumps =
						 promises_all_jumps(function) && !walk.too_deep };
	if (rc == 0 && walk.sites.count) {
		sites->items = wm_arena_copy(arena, walk.sites.items,
					     walk.sites.count * sizeof(*sites->items));
		sites->count = sites->items ? walk.sites.count : 0;
		rc = sites->items ? 0 : -ENOMEM;
	}
	wm_vec_free(&walk.sites);
	return rc;
}

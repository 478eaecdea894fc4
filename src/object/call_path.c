#include "object/call_path.h"

#include "object/demangle/demangle.h"
#include "object/dwarf/dwarf.h"
#include "object/elf/elf_file.h"
#include "object/elf/functions.h"

enum { MAX_JUMPS_TRIED = 256 };

/* The file of the caller, or of the callee. No third one is searched. */
struct side {
	struct wm_object *object;
	struct wm_functions *functions;
	uint64_t address;
	uint64_t start; /* of the object, in the file that holds it */
};

/* Where a branch leads. */
struct target {
	struct side *side;              /* NULL for a third file */
	const struct wm_symbol *symbol; /* NULL if it could be anywhere */
	const char *name;               /* by which the source called it; may be NULL */
};

struct step {
	struct target function;
	uint64_t jump; /* the address by which it was left; 0 for the callee */
	bool is_vague; /* it has several such jumps */
};

struct search {
	struct side caller, callee;
	const struct wm_symbol *goal;
	struct step trail[WM_MAX_JUMPS + 1], found[WM_MAX_JUMPS + 1];
	size_t found_count;
	unsigned tried;
	bool in_doubt;
	int error;
};

static bool failed(struct search *search, int rc)
{
	search->error = WM_MIN(search->error, rc);
	search->in_doubt |= rc < 0;
	return rc < 0;
}

static struct wm_call_sites sites_at(struct search *search, const struct side *side,
				     uint64_t address, enum wm_site_kind kind)
{
	struct wm_call_sites sites = {};
	struct wm_dwarf *dwarf = NULL;

	/* Go's DWARF has none, and is slow to read. */
	if (!wm_object_go(side->object) && !failed(search, wm_object_dwarf(side->object, &dwarf)) &&
	    dwarf)
		failed(search, wm_dwarf_call_sites(dwarf, address, kind, &sites));
	return sites;
}

static struct wm_icf_group group_at(struct search *search, const struct side *side,
				    uint64_t address)
{
	const struct wm_symbol *symbol = side->functions->merged.symtab
						 ? wm_symtab_find(&side->functions->symtab, address)
						 : NULL;
	struct wm_icf_group group = {};

	if (symbol)
		failed(search, wm_icf_at(&side->functions->merged, symbol->start, &group));
	return group;
}

/* Its side is NULL if this one has no such function, or none that another file could call. */
static struct target named_in(struct search *search, struct side *side, const char *name,
			      bool from_outside)
{
	struct wm_symtab *symtab = &side->functions->symtab;
	const struct wm_symbol_name *entry;

	if (failed(search, wm_symtab_find_name(symtab, name, &entry)) || !entry ||
	    (from_outside && !entry->global))
		return (struct target){};
	return (struct target){ side,
				entry->ambiguous ? NULL : wm_symtab_find(symtab, entry->start),
				name };
}

static struct target imported(struct search *search, const struct side *from, const char *name)
{
	struct side *other = from == &search->caller ? &search->callee : &search->caller;

	return other->object == from->object ? (struct target){}
					     : named_in(search, other, name, true);
}

static struct target by_name(struct search *search, struct side *from, const char *name)
{
	struct target own = name ? named_in(search, from, name, false) : (struct target){ from };

	if (!own.side)
		return imported(search, from, name);
	/* A name alone does not tell a private function from the other file's public one. */
	if (own.symbol && !own.symbol->global && imported(search, from, name).side)
		own.symbol = NULL;
	return own;
}

/* False unless a function or a stub starts at address. A stub without a name gives no symbol. */
static bool by_address(struct search *search, struct side *from, uint64_t address,
		       struct target *target)
{
	struct wm_functions *functions = from->functions;
	const struct wm_symbol *symbol = wm_symtab_find(&functions->symtab, address);
	const struct wm_stub *stub = NULL;

	if (symbol && symbol->start == address) {
		*target = (struct target){ from, symbol };
		return true;
	}
	if (!address || address == WM_TARGET_UNTOLD ||
	    failed(search, wm_plt_find(&functions->plt, functions->elf, &functions->symtab, address,
				       &stub)) ||
	    !stub)
		return false;
	*target = stub->is_imported ? imported(search, from, stub->target)
				    : by_name(search, from, stub->target);
	return true;
}

/* The code tells apart the functions that share a name, such as a compiler's clones. */
static struct target target_of_jump(struct search *search, struct side *from,
				    const struct wm_call_site *site)
{
	static const unsigned lengths[] = { 5, 4, 6, 2 };
	struct target target;

	for (size_t i = 0; site->callee && i < WM_COUNT(lengths); i++) {
		uint64_t end = site->address + (site->is_first_byte ? lengths[i] : 1);

		if (by_address(search, from,
			       wm_branch_target(&from->functions->branches, end, lengths[i]),
			       &target)) {
			target.name = target.name ?: site->callee;
			return target;
		}
	}
	return by_name(search, from, site->callee);
}

static const char *name_at_call(struct search *search)
{
	uint64_t address = search->caller.address;
	struct wm_call_sites sites = sites_at(search, &search->caller, address, WM_SITES_OF_CALLS);
	size_t before = wm_vec_count_up_to(&sites, address, address);

	return before && sites.items[before - 1].address == address ? sites.items[before - 1].callee
								    : NULL;
}

/* DWARF is read only where the code does not tell. */
static struct target target_of_call(struct search *search)
{
	struct side *caller = &search->caller;
	uint64_t address = wm_call_target(&caller->functions->branches, caller->address);
	struct target target = { caller };

	if (address && !by_address(search, caller, address, &target))
		return by_name(search, caller, name_at_call(search));
	if (target.symbol && !target.name && group_at(search, caller, address).count)
		target.name = name_at_call(search);
	return target;
}

static bool is_goal(const struct search *search, struct target target)
{
	return target.side->object == search->callee.object &&
	       (target.symbol == search->goal ||
		(strstr(search->goal->name, ".cold") &&
		 wm_same_function(search->goal->name, target.symbol->name)));
}

/* A second way through the same functions leaves only their lines in doubt. */
static void arrive(struct search *search, size_t count)
{
	if (!search->found_count) {
		memcpy(search->found, search->trail, count * sizeof(*search->trail));
		search->found_count = count;
	}
	search->in_doubt |= count != search->found_count;
	for (size_t i = 0; i < count && !search->in_doubt; i++) {
		struct step *first = &search->found[i];

		search->in_doubt = first->function.symbol != search->trail[i].function.symbol;
		first->is_vague |= first->jump != search->trail[i].jump;
		if (first->function.name != search->trail[i].function.name)
			first->function.name = NULL;
	}
}

static void explore(struct search *search, struct target target, size_t depth)
{
	if (!target.side)
		return;
	search->trail[depth] = (struct step){ target };
	if (target.symbol && is_goal(search, target))
		return arrive(search, depth + 1);
	if (!target.symbol || depth == WM_MAX_JUMPS) {
		search->in_doubt = true;
		return;
	}

	struct wm_call_sites sites =
		sites_at(search, target.side, target.symbol->start, WM_SITES_OF_JUMPS);

	/* A library's function that says nothing of its jumps is not thought to jump back out. */
	if (!sites.has_all_jumps) {
		search->in_doubt |= target.side->object == search->callee.object;
		return;
	}
	for (size_t i = 0; i < sites.count && !search->in_doubt; i++) {
		search->in_doubt = ++search->tried > MAX_JUMPS_TRIED || !sites.items[i].address;
		search->trail[depth].jump = sites.items[i].address;
		explore(search, target_of_jump(search, target.side, &sites.items[i]), depth + 1);
	}
}

/* The call sites in merged code are those of just one of its functions. */
static void write_path(struct search *search, struct wm_call_path *path)
{
	bool names_hold = !group_at(search, &search->caller, search->caller.address).count;

	for (size_t i = 0; i < search->found_count; i++) {
		const struct step *step = &search->found[i];
		struct side *side = step->function.side;
		struct wm_icf_group group = group_at(search, side, step->function.symbol->start);
		int choice = names_hold ? wm_icf_choose(&side->functions->merged, group,
							step->function.name)
					: 0;

		if (failed(search, choice))
			return;
		names_hold = !group.count;
		if (i + 1 == search->found_count)
			path->callee_variant =
				step->function.symbol == search->goal ? (uint32_t)choice << 1 : 0;
		/* The head of a function jumps to its other part, and the two are one frame. */
		else if (!wm_same_function(step->function.symbol->name,
					   step[1].function.symbol->name))
			path->jumps[path->count++] = (struct wm_jump){
				side->start + wm_object_offset(side->object, step->jump),
				(uint32_t)choice << 1 | step->is_vague, side == &search->callee
			};
	}
}

int wm_object_tells_of_calls(struct wm_object *object)
{
	struct wm_functions *functions;

	/* An archive's members may. */
	return wm_object_functions(object, &functions)
		       ?: !wm_object_machine(object) || functions->merged.symtab ||
				  (wm_object_has_dwarf(object) && !wm_object_go(object));
}

static bool open_side(struct search *search, struct wm_call_end end, struct side *side)
{
	side->start = end.offset;
	side->object = wm_object_member(end.object, &end.offset);
	side->start -= end.offset;
	return !failed(search, side->object ? wm_object_functions(side->object, &side->functions)
					    : -ENOMEM) &&
	       wm_object_address(side->object, end.offset, &side->address);
}

int wm_call_path_find(struct wm_call_end caller, struct wm_call_end callee, bool wants_jumps,
		      struct wm_call_path *path)
{
	struct search search = {};

	path->count = path->callee_variant = 0;
	if (!open_side(&search, caller, &search.caller) ||
	    !open_side(&search, callee, &search.callee))
		return search.error;
	search.goal = wm_symtab_find(&search.callee.functions->symtab, search.callee.address);
	if (!search.goal ||
	    (!wants_jumps && !group_at(&search, &search.callee, search.callee.address).count))
		return search.error;
	explore(&search, target_of_call(&search), 0);
	if (!search.in_doubt)
		write_path(&search, path);
	return search.error;
}

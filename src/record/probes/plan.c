#include "record/probes/plan.h"

#include <inttypes.h>

#include "object/elf/elf_file.h"
#include "record/probes/budget.h"
#include "record/probes/callers.h"
#include "record/probes/exits.h"
#include "record/probes/misses.h"
#include "record/probes/operand.h"
#include "record/probes/stepping.h"
#include "record/probes/usdt.h"

enum { MOST_CALLEES = 8, MOST_LANDINGS = 32, MOST_SITES = 4096 };

void wm_plan_free(struct wm_plan *plan)
{
	wm_vec_each(hook, &plan->hooks)
		wm_vec_free(&hook->sites);
	wm_vec_free(&plan->hooks);
	wm_file_set_free(&plan->files);
}

static size_t count_sites(const struct wm_plan *plan)
{
	size_t count = 0;

	wm_vec_each(hook, &plan->hooks)
		count += hook->sites.count;
	return count;
}

static bool has_site(const struct wm_plan *plan, const struct wm_hook *like,
		     const struct wm_probe_site *site)
{
	wm_vec_each(hook, &plan->hooks)
		if (hook->probe == like->probe && hook->action.role == like->action.role)
			wm_vec_each(known, &hook->sites)
				if (known->file == site->file && known->address == site->address)
					return true;
	return false;
}

/* Wherever a file is mapped, each byte keeps its place in its page. */
const struct wm_probe_site *wm_hook_site_at(const struct wm_hook *hook, uint64_t address)
{
	wm_vec_each(site, &hook->sites)
		if ((site->address - address) % WM_BPF_PAGE == 0)
			return site;
	return NULL;
}

static bool can_take(const struct wm_plan *plan, const struct wm_hook *hook,
		     const struct wm_probe_site *site)
{
	if (plan->why_breakpoints)
		return hook->sites.items[0].file == site->file;
	return hook->action.role != WM_HOOK_LANDS || !wm_hook_site_at(hook, site->address);
}

static struct wm_hook *hook_for(struct wm_plan *plan, const struct wm_hook *like,
				const struct wm_probe_site *site)
{
	for (size_t i = plan->placed; i < plan->hooks.count; i++) {
		struct wm_hook *hook = &plan->hooks.items[i];

		if (memcmp(&hook->action, &like->action, sizeof(hook->action)) == 0 &&
		    hook->probe == like->probe && hook->loops_to_entry == like->loops_to_entry &&
		    hook->needs_landings == like->needs_landings &&
		    hook->namesakes_ahead == like->namesakes_ahead &&
		    hook->is_shared_and_late == like->is_shared_and_late &&
		    can_take(plan, hook, site))
			return hook;
	}
	return NULL;
}

int wm_plan_add(struct wm_plan *plan, struct wm_hook like, struct wm_probe_site site)
{
	site.needs_stepping = wm_needs_stepping(site.file, site.address);
	/* Its hits reach the recorder only as a sum. */
	if (like.probe == WM_PROBE_OF_HEAP)
		like.action.cost = site.needs_stepping ? WM_COST_OF_STEP : WM_COST_OF_TRAP;

	struct wm_hook *hook = hook_for(plan, &like, &site);

	if (has_site(plan, &like, &site))
		return 0;
	if (count_sites(plan) == (plan->why_breakpoints ? WM_BREAKPOINTS : MOST_SITES) ||
	    (!hook && plan->hooks.count == WM_BPF_HOOKS))
		return -E2BIG;
	if (!wm_vec_reserve(&plan->hooks, plan->hooks.count + !hook) ||
	    !wm_vec_push(&(hook ?: &like)->sites, site))
		return -ENOMEM;
	(hook ?: &like)->needs_stepping |= site.needs_stepping;
	if (!hook)
		plan->hooks.items[plan->hooks.count++] = like;
	return 0;
}

/* Where the trap for a point goes; 0 if no place is safe. */
static uint64_t place_for(const struct wm_plan *plan, const struct wm_hook *hook,
			  struct wm_code_file *file, uint64_t point, enum wm_slide_goal goal)
{
	/* Go's assembly may use the goroutine's register for anything. */
	return plan->why_breakpoints ? point
				     : wm_slide_point(file, point, &hook->action,
						      hook->action.is_go ? WM_SAFE_PLACE : goal);
}

static int add_place(struct wm_plan *plan, struct wm_hook like, struct wm_code_file *file,
		     uint64_t place)
{
	return place ? wm_plan_add(plan, like, (struct wm_probe_site){ file, place }) : -ENOTSUP;
}

int wm_plan_add_entry(struct wm_plan *plan, struct wm_hook like, struct wm_code_file *file,
		      uint64_t function)
{
	return add_place(plan, like, file,
			 place_for(plan, &like, file, wm_entry_of(file, function), WM_CHEAP_PLACE));
}

static int add_landing(struct wm_plan *plan, uint32_t probe, struct wm_probe_site landing,
		       bool is_late)
{
	struct wm_hook like = { { .role = WM_HOOK_LANDS,
				  .is_go = wm_code_file_is_go(landing.file, landing.address) },
				probe };
	/* Only a probe that can go back to its returns may risk a place that more paths pass. */
	enum wm_slide_goal goal = plan->needs_landings[probe] ? WM_SAFE_PLACE : WM_CHEAP_PLACE;
	struct wm_slide way = plan->why_breakpoints
				      ? (struct wm_slide){ landing.address }
				      : wm_slide_landing(landing.file, landing.address, goal);

	if (!way.to)
		return -ENOTSUP;
	like.is_shared_and_late =
		is_late && wm_is_jumped_into(landing.file, landing.address, way.to);
	landing.slide = (uint32_t)(way.to - landing.address);
	landing.sp_change = way.sp_change;
	landing.address = way.to;
	return wm_plan_add(plan, like, landing);
}

int wm_plan_add_landing(struct wm_plan *plan, uint32_t probe, struct wm_probe_site landing,
			bool is_late)
{
	int rc = add_landing(plan, probe, landing, is_late);

	return rc == -ENOMEM ? rc : rc == 0;
}

/* One point of a probe, at one of the places that it stands for. */
struct spot {
	struct wm_plan *plan;
	uint32_t probe;
	enum wm_bpf_hook_role role;
	struct wm_probe_site site;
	const struct wm_usdt *usdt; /* NULL in a function */
	bool is_within;             /* a function, and not at its start */
	const char *symbol;         /* NULL unless the function was given by name */
	wm_function_refs namesakes; /* all of that name in the file */
	struct wm_error *err;
};

static int need_uprobes(const struct spot *spot, const char *what)
{
	const char *how = spot->plan->why_breakpoints;

	return how ? wm_fail(spot->err, EPERM, "%s needs %s", what, how) : 0;
}

static int locate_argument(const struct spot *spot, unsigned number, struct wm_bpf_operand *operand)
{
	const struct wm_probe_site *site = &spot->site;

	if (spot->is_within)
		return wm_fail(spot->err, EINVAL,
			       "arg%u is known only at a function's start, or at a USDT probe",
			       number);
	if (!spot->usdt)
		return wm_operand_of_argument(number, wm_code_file_is_go(site->file, site->address),
					      operand)
			       ? 0
			       : wm_fail(spot->err, EINVAL, "arg%u is in no register", number);

	struct wm_bytes bytes = wm_usdt_argument(spot->usdt, number);
	WM_AUTO_FREE char *text = strndup((const char *)bytes.data, bytes.size);

	if (!text)
		return -ENOMEM;
	if (!text[0])
		return wm_fail(spot->err, EINVAL, "%s has no arg%u, but %u argument(s)",
			       spot->usdt->name, number, wm_usdt_count_arguments(spot->usdt));
	if (!wm_operand_parse(text, site->file, site->address, operand))
		return wm_fail(
			spot->err, ENOTSUP,
			"arg%u of %s is '%s': no integer, or in a variable that has no symbol",
			number, spot->usdt->name, text);
	return 0;
}

/* Fills in two operands. */
static int locate_value(const struct spot *spot, struct wm_value_spec value,
			struct wm_bpf_operand *operands)
{
	if (!value.argument)
		return 0;
	if (spot->symbol && (strstr(spot->symbol, ".isra") || strstr(spot->symbol, ".constprop")) &&
	    strcmp(spot->symbol, spot->plan->specs->items[spot->probe].begin.name ?: "") != 0)
		return wm_fail(
			spot->err, EINVAL,
			"the compiler made a copy with other arguments; to read those as they "
			"are, probe %s",
			spot->symbol);

	int rc = locate_argument(spot, value.argument, &operands[0]);

	if (rc == 0 && value.length)
		rc = locate_argument(spot, value.length, &operands[1]);
	/* Go's strings have no NUL, and their length comes next. */
	else if (rc == 0 && value.is_text &&
		 wm_code_file_is_go(spot->site.file, spot->site.address))
		rc = locate_argument(spot, value.argument + 1U, &operands[1]);
	operands[0].is_text = value.is_text;
	return rc == 0 && (value.is_text || operands[0].in_memory)
		       ? need_uprobes(spot, "reading the target's memory at each hit")
		       : rc;
}

/* Values are those of the first point. An id is also read at the second, if that has it. */
static int describe_hook(const struct spot *spot, struct wm_hook *hook)
{
	const struct wm_probe_spec *spec = &spot->plan->specs->items[spot->probe];
	struct wm_bpf_operand *operands = hook->action.operands;
	bool *pairs_by_id = &spot->plan->pairs_by_id[spot->probe];

	*hook = (struct wm_hook){ { .role = spot->role,
				    .is_go = wm_code_file_is_go(spot->site.file,
								spot->site.address) },
				  spot->probe };
	if (spot->role != WM_HOOK_ENDS)
		return locate_value(spot, spec->id, &operands[WM_HOOK_ID])
			       ?: locate_value(spot, spec->label, &operands[WM_HOOK_LABEL]);
	if (spot->is_within || (spot->usdt && wm_usdt_count_arguments(spot->usdt) <
						      WM_MAX(spec->id.argument, spec->id.length)))
		*pairs_by_id = false;
	return *pairs_by_id ? locate_value(spot, spec->id, &operands[WM_HOOK_ID]) : 0;
}

/* A callee's returns are worth their cost for its other callers only if they leave no other way
 * out. */
static int choose_exits(struct wm_code_file *file, uint64_t function, struct wm_exits *exits)
{
	int rc = wm_find_exits(file, function, MOST_CALLEES, exits);

	if (rc < 0 || wm_only_returns(exits))
		return rc;

	exits->returns.count = exits->tail_calls.count = 0;
	exits->is_incomplete = false;
	return wm_find_exits(file, function, 0, exits);
}

static uint32_t count_namesakes(const struct spot *spot, const wm_u64_vec *callees)
{
	uint32_t count = 0;

	wm_vec_each(function, &spot->namesakes)
		count += (*function)->address != spot->site.address &&
			 wm_vec_has(callees, (*function)->address);
	return count;
}

static int add_returns(const struct spot *spot, bool is_go, const wm_u64_vec *returns)
{
	struct wm_hook like = { { .role = WM_HOOK_RETURNS, .is_go = is_go }, spot->probe };
	int rc = 0;

	wm_vec_each(address, returns)
		rc = rc ?: add_place(spot->plan, like, spot->site.file, *address);
	return rc;
}

/* Of very many callers, each is probed only once it has called. */
static int add_direct_landings(const struct spot *spot)
{
	WM_AUTO_VEC wm_u64_vec landings = {};
	int rc = wm_find_landings(spot->site.file, spot->site.address, MOST_LANDINGS, &landings);

	if (landings.count > MOST_LANDINGS && !spot->plan->why_breakpoints)
		return rc;
	wm_vec_each(address, &landings) {
		struct wm_probe_site landing = { spot->site.file, *address };
		int added = add_landing(spot->plan, spot->probe, landing, false);

		rc = rc ?: added == -ENOTSUP ? 0 : added;
	}
	return rc;
}

/* Where the returns do not show every end, or are too many, those are seen in the callers. */
static int add_call(const struct spot *spot, struct wm_hook entry)
{
	struct wm_plan *plan = spot->plan;
	struct wm_code_file *file = spot->site.file;
	size_t room = plan->why_breakpoints ? WM_BREAKPOINTS - count_sites(plan) : SIZE_MAX;
	WM_CLEANUP(wm_exits_free) struct wm_exits exits = {};
	int rc = choose_exits(file, spot->site.address, &exits);

	if (rc < 0 || room < 2)
		return rc ?: -E2BIG;
	if (wm_only_returns(&exits) && !exits.returns.count)
		wm_warn(plan->files.search->warnings, "--probe %s: the function never returns",
			plan->specs->items[spot->probe].name);

	uint64_t place = place_for(plan, &entry, file, exits.entry, WM_CHEAP_PLACE);
	/* Two traps on one instruction may fire in either order. */
	bool returns_at_once = wm_vec_has(&exits.returns, place);

	entry.loops_to_entry = exits.loops_to_entry;
	entry.namesakes_ahead = count_namesakes(spot, &exits.callees);
	entry.needs_landings =
		!wm_only_returns(&exits) || exits.returns.count >= room || returns_at_once;
	plan->needs_landings[spot->probe] |= entry.needs_landings;
	if (returns_at_once || (entry.needs_landings && plan->why_breakpoints))
		exits.returns.count = 0;
	rc = add_place(plan, entry, file, place)
		     ?: add_returns(spot, entry.action.is_go, &exits.returns);
	return rc == 0 && entry.needs_landings ? add_direct_landings(spot) : rc;
}

static int add_hooks(const struct spot *spot, struct wm_hook hook)
{
	struct wm_plan *plan = spot->plan;
	struct wm_probe_site site = spot->site;

	if (spot->role == WM_HOOK_ENTERS)
		return add_call(spot, hook);
	if (spot->usdt)
		return wm_plan_add(plan, hook, site);
	if (!spot->is_within)
		return wm_plan_add_entry(plan, hook, site.file, site.address);
	return add_place(plan, hook, site.file,
			 place_for(plan, &hook, site.file, site.address, WM_SAFE_PLACE));
}

static int add_spot(const struct spot *spot)
{
	struct wm_hook hook;
	int rc = describe_hook(spot, &hook);

	if (rc < 0 || (rc = add_hooks(spot, hook)) != -ENOTSUP)
		return rc;
	return wm_fail(spot->err, ENOTSUP,
		       "the kernel cannot safely probe the instruction at %s+%#" PRIx64
		       ", nor one that follows it; try --source perf",
		       wm_code_file_name(spot->site.file), spot->site.address);
}

/* These three return how many places the file has for the point. */
static int add_functions(struct spot spot, const struct wm_point *point)
{
	WM_AUTO_VEC wm_function_refs functions = {};
	int rc = wm_find_functions(spot.site.file, point->name, &functions, spot.err);

	spot.namesakes = functions;
	wm_vec_each(function, &functions) {
		spot.site.address = (*function)->address;
		spot.symbol = (*function)->symbol;
		rc = rc ?: add_spot(&spot);
	}
	return rc ?: (int)functions.count;
}

static int add_address(struct spot spot, const struct wm_point *point)
{
	struct wm_code_file *file = spot.site.file;
	struct wm_range bounds;
	int rc = wm_code_file_load(file);

	if (rc < 0)
		return rc;
	if (!wm_code_file_bounds(file, point->address, &bounds))
		return wm_fail(spot.err, EINVAL, "%s has no function at %#" PRIx64, file->elf->path,
			       point->address);
	if (point->address != bounds.start &&
	    (spot.role == WM_HOOK_ENTERS || !wm_begins_instruction(file, point->address)))
		return wm_fail(spot.err, EINVAL,
			       "no %s begins at %#" PRIx64 "; its function is %s+%#" PRIx64,
			       spot.role == WM_HOOK_ENTERS ? "function" : "instruction",
			       point->address, point->file, bounds.start);
	spot.site.address = point->address;
	spot.is_within = point->address != bounds.start;
	return add_spot(&spot) ?: 1;
}

static int add_usdt_sites(struct spot spot, const struct wm_point *point)
{
	WM_AUTO_VEC wm_usdt_vec sites = {};
	int rc = wm_usdt_list(spot.site.file->elf, &sites);

	wm_vec_keep(site, &sites, wm_usdt_has_name(site, point->provider, point->name));
	wm_vec_each(site, &sites) {
		spot.usdt = site;
		spot.site.address = site->address;
		spot.site.semaphore = site->semaphore;
		rc = rc
			     ?: site->semaphore
				? need_uprobes(&spot, "a USDT probe with a semaphore")
				: 0;
		rc = rc ?: wm_code_file_load(spot.site.file) ?: add_spot(&spot);
	}
	return rc ?: (int)sites.count;
}

static int add_point(struct spot spot, const struct wm_point *point)
{
	WM_AUTO_VEC wm_code_files named = {};
	const wm_code_files *files = point->file ? &named : &spot.plan->files.own;
	int rc = point->file ? wm_file_set_find(&spot.plan->files, point->file, &named, spot.err)
			     : 0;
	bool is_found = false;

	for (size_t i = 0; i < files->count && rc >= 0; i++) {
		spot.site.file = files->items[i];
		rc = point->kind == WM_AT_USDT      ? add_usdt_sites(spot, point)
		     : point->kind == WM_AT_ADDRESS ? add_address(spot, point)
						    : add_functions(spot, point);
		is_found |= rc > 0;
	}
	if (rc < 0 || is_found)
		return WM_MIN(rc, 0);
	return point->kind == WM_AT_USDT
		       ? wm_fail_for_usdt(files, point, spot.err)
		       : wm_fail_for_function(files, point->file, point->name, spot.err);
}

static int add_probe(struct wm_plan *plan, uint32_t probe, struct wm_error *err)
{
	const struct wm_probe_spec *spec = &plan->specs->items[probe];
	enum wm_bpf_hook_role role = !spec->end.kind                           ? WM_HOOK_ENTERS
				     : wm_same_point(&spec->begin, &spec->end) ? WM_HOOK_LAPS
									       : WM_HOOK_BEGINS;
	int rc = add_point((struct spot){ plan, probe, role, .err = err }, &spec->begin);

	plan->pairs_by_id[probe] = spec->id.argument && role == WM_HOOK_BEGINS;
	if (rc == 0 && role == WM_HOOK_BEGINS)
		rc = add_point((struct spot){ plan, probe, WM_HOOK_ENDS, .err = err }, &spec->end);
	if (rc == -E2BIG && plan->why_breakpoints)
		return wm_fail(err, EPERM,
			       "the CPU's %d breakpoints are too few for all entries and exits, so "
			       "this needs %s",
			       WM_BREAKPOINTS, plan->why_breakpoints);
	return rc == -E2BIG ? wm_fail(err, E2BIG, "that is too many places to probe; name a file")
			    : rc;
}

int wm_plan_probes(struct wm_plan *plan, struct wm_error *err)
{
	for (uint32_t probe = 0; probe < plan->specs->count; probe++) {
		int rc = add_probe(plan, probe, err);

		if (rc < 0)
			return wm_error_prefix(err, rc, "--probe %s",
					       plan->specs->items[probe].name);
	}
	return 0;
}

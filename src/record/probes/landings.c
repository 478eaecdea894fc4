#include "record/probes/landings.h"

#include "object/elf/elf_file.h"
#include "record/probes/budget.h"
#include "record/probes/callers.h"
#include "record/probes/exits.h"
#include "record/probes/stepping.h"

/* A probe is hot once stepping has taken this much more than its share of the time. */
#define WORTH_A_MOVE (10 * WM_MS)

enum {
	STEPPING_SHARE = 25 /* a 25th */,
	MOST_CALLERS = 1 << 16,
	MOST_TO_MOVE_TO = 256,
	MOST_TO_BEGIN_AT = 32
};

void wm_landings_free(struct wm_landings *landings)
{
	wm_table_free(&landings->callers);
}

/* 1 if the caller now has a landing, or its process has gone. */
static int add_caller(struct wm_landings *landings, const struct wm_caller *caller, bool is_late)
{
	WM_CLEANUP(wm_code_mappings_free) struct wm_code_mappings mappings = {};
	int rc = wm_code_mappings_read(caller->pid, &mappings);

	wm_vec_each(map, &mappings.all) {
		struct wm_code_file *file = NULL;
		uint64_t offset = caller->address - map->start + map->offset, address;

		if (rc < 0 || caller->address - map->start >= map->length)
			continue;
		if ((rc = wm_file_set_open_mapping(&landings->plan->files, map, &file)) < 0 ||
		    !file || (rc = wm_code_file_load(file)) < 0)
			return rc;
		/* The target told us this address, so it must prove to be where a call ends. */
		if (!wm_object_address(file->object, offset, &address) ||
		    wm_host_isa()->call_before(&file->text, offset).flow == WM_FLOW_STOP ||
		    !wm_begins_instruction(file, address))
			return 0;
		return wm_plan_add_landing(landings->plan, caller->probe,
					   (struct wm_probe_site){ file, address }, is_late);
	}
	return rc ?: !mappings.all.count;
}

/* 1 if all the direct calls in the entry's own file now have landings. */
static int add_direct_callers(struct wm_plan *plan, uint32_t probe, struct wm_probe_site entry)
{
	WM_AUTO_VEC wm_u64_vec found = {};
	struct wm_range function;

	if (!wm_code_file_bounds(entry.file, entry.address, &function))
		return 0;

	int rc = wm_find_landings(entry.file, function.start, MOST_TO_MOVE_TO, &found)
			 ?: found.count <= MOST_TO_MOVE_TO;

	for (size_t i = 0; i < found.count && rc > 0; i++)
		rc = wm_plan_add_landing(
			plan, probe, (struct wm_probe_site){ entry.file, found.items[i] }, false);
	return rc;
}

/* 1 if each caller that is known now has a landing. The plan's hooks move as it grows. */
static int add_all_callers(struct wm_landings *landings, uint32_t probe)
{
	struct wm_plan *plan = landings->plan;
	size_t seen = 0;
	int rc = landings->callers.count < MOST_CALLERS;

	wm_vec_each(caller, &landings->callers)
		if (rc > 0 && caller->key.probe == probe)
			rc = ++seen > MOST_TO_MOVE_TO ? 0
						      : add_caller(landings, &caller->key, false);
	for (size_t i = 0; i < plan->hooks.count; i++) {
		if (plan->hooks.items[i].probe != probe ||
		    plan->hooks.items[i].action.role != WM_HOOK_ENTERS)
			continue;
		for (size_t n = 0; n < plan->hooks.items[i].sites.count && rc > 0; n++)
			rc = add_direct_callers(plan, probe, plan->hooks.items[i].sites.items[n]);
	}
	return rc;
}

static bool can_move(const struct wm_landings *landings, uint32_t probe)
{
	return !landings->plan->why_breakpoints && !landings->plan->needs_landings[probe];
}

/* Whether it costs a plain trap, and only when a call comes back. */
static bool is_cheap(struct wm_code_file *file, uint64_t landing)
{
	uint64_t place = wm_slide_landing(file, landing, WM_CHEAP_PLACE).to;

	return place && !wm_needs_stepping(file, place) && !wm_is_jumped_into(file, landing, place);
}

/* 1 if nothing leads to the entry but direct calls with cheap landings. */
static int has_only_cheap_callers(struct wm_probe_site entry)
{
	WM_AUTO_VEC wm_u64_vec found = {};
	struct wm_range function;

	if (!wm_code_file_bounds(entry.file, entry.address, &function) ||
	    wm_is_pointed_at(entry.file, function.start))
		return 0;

	int rc = wm_find_landings(entry.file, function.start, MOST_TO_BEGIN_AT, &found);

	if (rc < 0 || !found.count || found.count > MOST_TO_BEGIN_AT)
		return rc;
	wm_vec_each(address, &found)
		if (!is_cheap(entry.file, *address))
			return 0;
	return wm_count_references(entry.file, function.start) == found.count;
}

/* Go's tables lead to methods by offsets, which no search would find. */
static int can_begin_at_landings(const struct wm_plan *plan, uint32_t probe)
{
	bool steps = false;
	int rc = 1;

	wm_vec_each(hook, &plan->hooks)
		steps |= hook->probe == probe && hook->action.role == WM_HOOK_RETURNS &&
			 hook->needs_stepping;
	wm_vec_each(hook, &plan->hooks)
		if (steps && hook->probe == probe && hook->action.role == WM_HOOK_ENTERS)
			wm_vec_each(entry, &hook->sites)
				if (rc > 0)
					rc = hook->action.is_go ? 0
								: has_only_cheap_callers(*entry);
	return steps ? rc : 0;
}

int wm_landings_begin(struct wm_landings *landings)
{
	for (uint32_t probe = 0; probe < landings->plan->specs->count; probe++) {
		int rc = can_move(landings, probe) ? can_begin_at_landings(landings->plan, probe)
						   : 0;

		if (rc > 0 && (rc = add_all_callers(landings, probe)) >= 0)
			landings->probes[probe].ending = rc ? WM_AT_LANDINGS : WM_BACK_AT_RETURNS;
		if (rc < 0)
			return rc;
	}
	return 0;
}

static bool has_moved(const struct wm_way_of_ending *way)
{
	return way->ending == WM_ON_WAY_TO_LANDINGS || way->ending == WM_AT_LANDINGS;
}

static int meet_caller(struct wm_landings *landings, const struct wm_hook *hook,
		       struct wm_caller caller)
{
	struct wm_way_of_ending *way = &landings->probes[caller.probe];
	int rc = 0;

	if (wm_table_get(&landings->callers, &caller))
		return 0;
	if (landings->callers.count < MOST_CALLERS) {
		if (!wm_table_put(&landings->callers, &caller))
			return -ENOMEM;
		if (hook->needs_landings || has_moved(way))
			rc = add_caller(landings, &caller, true);
	}
	way->must_go_back |= rc <= 0 && has_moved(way);
	return WM_MIN(rc, 0);
}

int wm_landings_take(struct wm_landings *landings, const struct wm_bpf_hit *hit, uint64_t cost)
{
	const struct wm_hook *hook = &landings->plan->hooks.items[hit->record.number];
	struct wm_way_of_ending *way = &landings->probes[hook->probe];
	bool is_at_landings = way->ending == WM_AT_LANDINGS;

	if (hook->action.role == WM_HOOK_RETURNS && !is_at_landings)
		way->excess += cost - WM_COST_OF_TRAP;
	/* Other paths may pass a landing too, so it can cost more than the returns did. */
	if (hook->action.role == WM_HOOK_LANDS && is_at_landings)
		way->excess += cost;
	if (hook->action.role != WM_HOOK_ENTERS)
		return 0;
	if (is_at_landings)
		way->excess -= WM_MIN(way->excess, (uint64_t)WM_COST_OF_STEP);
	return meet_caller(landings, hook,
			   (struct wm_caller){ hit->caller, hit->record.pid, hook->probe });
}

/* By its place in its page, which needs no process that may have gone. */
static bool stands_for(const struct wm_hook *hook, uint64_t caller)
{
	wm_vec_each(site, &hook->sites)
		if ((site->address - site->slide - caller) % WM_BPF_PAGE == 0)
			return true;
	return false;
}

bool wm_landings_may_miss(const struct wm_landings *landings, const struct wm_bpf_hit *hit)
{
	const struct wm_hook *entry = &landings->plan->hooks.items[hit->record.number];
	enum wm_ending ending = landings->probes[entry->probe].ending;

	if (entry->action.role != WM_HOOK_ENTERS ||
	    !(entry->needs_landings || ending == WM_AT_LANDINGS || ending == WM_ON_WAY_TO_RETURNS))
		return false;
	wm_vec_each(hook, &landings->plan->hooks)
		if (hook->probe == entry->probe && hook->action.role == WM_HOOK_LANDS &&
		    hook->set_at && hook->set_at < hit->record.time &&
		    stands_for(hook, hit->caller))
			return false;
	return true;
}

static int advance(struct wm_landings *landings, uint32_t probe, uint64_t elapsed)
{
	struct wm_way_of_ending *way = &landings->probes[probe];
	enum wm_ending next = WM_BACK_AT_RETURNS;
	int rc = 0;

	if (way->ending == WM_AT_RETURNS) {
		way->excess -= WM_MIN(way->excess, elapsed / STEPPING_SHARE);
		if (way->excess < WORTH_A_MOVE)
			return 0;
		if ((rc = add_all_callers(landings, probe)) > 0)
			next = WM_ON_WAY_TO_LANDINGS;
	} else if (way->ending == WM_ON_WAY_TO_LANDINGS && !way->must_go_back) {
		next = WM_AT_LANDINGS;
	} else if (way->ending == WM_AT_LANDINGS) {
		if (way->excess < WORTH_A_MOVE && !way->must_go_back)
			return 0;
		next = WM_ON_WAY_TO_RETURNS;
	}
	*way = (struct wm_way_of_ending){ next };
	return WM_MIN(rc, 0);
}

int wm_landings_advance(struct wm_landings *landings, uint64_t now)
{
	uint64_t elapsed = landings->now ? now - landings->now : 0;
	int rc = 0;

	landings->now = now;
	for (uint32_t probe = 0; probe < landings->plan->specs->count; probe++)
		if (can_move(landings, probe))
			rc = advance(landings, probe, elapsed) ?: rc;
	return rc;
}

void wm_landings_give_up(struct wm_landings *landings)
{
	for (size_t probe = 0; probe < WM_COUNT(landings->probes); probe++)
		landings->probes[probe].must_go_back = has_moved(&landings->probes[probe]);
}

bool wm_landings_want(const struct wm_landings *landings, const struct wm_hook *hook)
{
	enum wm_ending ending = landings->probes[hook->probe].ending;

	if (hook->action.role == WM_HOOK_RETURNS)
		return ending != WM_AT_LANDINGS;
	return hook->action.role != WM_HOOK_LANDS || ending != WM_BACK_AT_RETURNS;
}

/* From probes to hooks: which instructions to watch, and what to do there. */
#pragma once

#include "record/bpf/protocol.h"
#include "record/events/probes.h"
#include "record/probes/file_set.h"

/* Besides the user's probes. */
enum { WM_PROBE_OF_UNWINDING = WM_MAX_PROBES, WM_PROBE_OF_HEAP, WM_PROBE_SLOTS };

enum { WM_BREAKPOINTS = 4 };

struct wm_hook {
	struct wm_bpf_hook action;
	uint32_t probe;
	bool loops_to_entry; /* these three are for WM_HOOK_ENTERS; see exits.h */
	bool needs_landings; /* its calls may end where no hook is yet */
	/* How many of the probe's functions it may tail-call, as one overload does another. */
	uint32_t namesakes_ahead;
	bool needs_stepping; /* at some of its sites */
	/* Other paths pass these landings too, so they cannot end a call from before them. */
	bool is_shared_and_late;
	uint64_t set_at;                    /* when it was first set */
	WM_VEC(struct wm_probe_site) sites; /* for breakpoints, all in one file */
};

/* Zero-initialised, with its first two fields and the set's search, is empty. */
struct wm_plan {
	const wm_probe_specs *specs;
	const char *why_breakpoints; /* NULL with uprobes; else how to have those */
	struct wm_file_set files;
	WM_VEC(struct wm_hook) hooks;
	size_t placed; /* the hooks before this one take no more sites */
	bool pairs_by_id[WM_MAX_PROBES];
	bool needs_landings[WM_MAX_PROBES];
};

void wm_plan_free(struct wm_plan *plan);

/* Adds the hooks of all its specs, once it has the target's files. */
int wm_plan_probes(struct wm_plan *plan, struct wm_error *err);
/* Adds the site to a hook that is like this one, or to a new one. -E2BIG if there are too many. */
int wm_plan_add(struct wm_plan *plan, struct wm_hook like, struct wm_probe_site site);
/* The same for a function's entry, or a place that is as good. -ENOTSUP if none is safe. */
int wm_plan_add_entry(struct wm_plan *plan, struct wm_hook like, struct wm_code_file *file,
		      uint64_t function);
/*
 * 1 if it has a hook now; 0 without room or a safe place. is_late if calls may have come back to it
 * unseen.
 */
int wm_plan_add_landing(struct wm_plan *plan, uint32_t probe, struct wm_probe_site landing,
			bool is_late);

/* For WM_HOOK_LANDS: the site that a process has at an address; or NULL. */
const struct wm_probe_site *wm_hook_site_at(const struct wm_hook *hook, uint64_t address);

/* Whether spans begin at it, which they must not while their ends go unseen. */
static inline bool wm_hook_opens(const struct wm_hook *hook)
{
	uint32_t role = hook->action.role;

	return role == WM_HOOK_ENTERS || role == WM_HOOK_BEGINS || role == WM_HOOK_LAPS ||
	       role == WM_HOOK_THROWS || role == WM_HOOK_JUMPS ||
	       (role == WM_HOOK_ALLOCATES && hook->action.operands[WM_HOOK_SIZE].size);
}

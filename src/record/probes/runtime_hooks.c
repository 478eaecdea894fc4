#include "record/probes/runtime_hooks.h"

#include <stdio.h>

#include "record/probes/exits.h"
#include "record/probes/operand.h"
#include "record/probes/stepping.h"

enum { MOST_CALLEES = 64 };

static int add_unwinding_hook(struct wm_plan *plan, enum wm_bpf_hook_role role, const char *name)
{
	struct wm_hook like = { { .role = role }, WM_PROBE_OF_UNWINDING };
	int rc = 0;

	wm_operand_of_argument(1, false, &like.action.operands[WM_HOOK_ID]);
	wm_vec_each(file, &plan->files.all) {
		WM_AUTO_VEC wm_function_refs functions = {};

		rc = rc ?: wm_code_file_find(*file, name, &functions);
		wm_vec_each(function, &functions)
			rc = rc ?: wm_plan_add_entry(plan, like, *file, (*function)->address);
	}
	return rc;
}

/* Whether any native call is probed. The runtime that throws may come only with its file. */
static int prepare_native_calls(struct wm_plan *plan)
{
	WM_AUTO_VEC wm_code_files files = {};

	wm_vec_each(hook, &plan->hooks) {
		if (hook->action.role != WM_HOOK_ENTERS || hook->action.is_go)
			continue;
		wm_vec_each(site, &hook->sites)
			if (!wm_vec_has(&files, site->file) &&
			    (!wm_vec_push(&files, site->file) ||
			     wm_file_set_foresee_libraries(&plan->files, site->file) < 0))
				return -ENOMEM;
	}
	return files.count > 0;
}

int wm_plan_unwinding(struct wm_plan *plan)
{
	static const char *const jumps[] = { "longjmp", "_longjmp", "siglongjmp", "__longjmp_chk",
					     NULL };
	/* The frame that catches calls one of these: C++'s, and Rust's under its two names. */
	static const char *const catches[] = { "__cxa_begin_catch", "std::panicking::try::cleanup",
					       "std::panicking::catch_unwind::cleanup", NULL };
	size_t before = plan->hooks.count;
	bool has_jumps = false;
	int rc = plan->why_breakpoints ? 0 : prepare_native_calls(plan);

	if (rc <= 0)
		return rc;
	rc = 0;
	for (const char *const *name = catches; *name && rc == 0; name++)
		rc = add_unwinding_hook(plan, WM_HOOK_CATCHES, *name);
	if (rc == 0 && plan->hooks.count > before)
		rc = add_unwinding_hook(plan, WM_HOOK_THROWS, "_Unwind_RaiseException");
	wm_vec_each(file, &plan->files.all)
		has_jumps |= WM_PROBES_X86 && wm_code_file_imports(*file, jumps);
	for (const char *const *name = jumps; has_jumps && *name && rc == 0; name++)
		rc = add_unwinding_hook(plan, WM_HOOK_JUMPS, *name);
	return rc == -E2BIG || rc == -ENOTSUP ? 0 : rc;
}

/* Which of a function's arguments, counted from 1, is each operand of WM_HOOK_ALLOCATES. */
static const struct allocator_function {
	const char *name;
	uint8_t arguments[WM_HOOK_OPERANDS];
	bool clears;
} allocator_functions[] = {
#define SIZE [WM_HOOK_SIZE]
#define COUNT [WM_HOOK_COUNT]
#define OLD [WM_HOOK_OLD_BLOCK]
	{ "malloc", { SIZE = 1 } },
	{ "calloc", { SIZE = 1, COUNT = 2 }, true },
	{ "realloc", { OLD = 1, SIZE = 2 } },
	{ "memalign", { SIZE = 2 } },
	{ "aligned_alloc", { SIZE = 2 } },
	{ "posix_memalign", { [WM_HOOK_RESULT] = 1, SIZE = 3 } },
	{ "valloc", { SIZE = 1 } },
	{ "pvalloc", { SIZE = 1 } },
	{ "free", { OLD = 1 } },
	{ "free_sized", { OLD = 1 } },
	{ "free_aligned_sized", { OLD = 1 } },
	/* jemalloc's */
	{ "mallocx", { SIZE = 1 } },
	{ "rallocx", { OLD = 1, SIZE = 2 } },
	{ "dallocx", { OLD = 1 } },
	{ "sdallocx", { OLD = 1 } },
	/* mimalloc's */
	{ "zalloc", { SIZE = 1 }, true },
	{ "malloc_aligned", { SIZE = 1 } },
	{ "zalloc_aligned", { SIZE = 1 }, true },
	{ "realloc_aligned", { OLD = 1, SIZE = 2 } },
	{ "free_size", { OLD = 1 } },
}, language_functions[] = {
	{ "operator new", { SIZE = 1 } },
	{ "operator new[]", { SIZE = 1 } },
	{ "operator delete", { OLD = 1 } },
	{ "operator delete[]", { OLD = 1 } },
}, rust_functions[] = {
	{ "__rust_alloc", { SIZE = 1 } },
	{ "__rust_alloc_zeroed", { SIZE = 1 }, true },
	{ "__rust_realloc", { OLD = 1, SIZE = 4 } },
	{ "__rust_dealloc", { OLD = 1 } },
#undef SIZE
#undef COUNT
#undef OLD
};

static int add_clearing(struct wm_plan *plan, struct wm_code_file *file,
			const wm_u64_vec *tail_calls)
{
	struct wm_hook like = { { .role = WM_HOOK_CLEARS }, WM_PROBE_OF_HEAP };
	int rc = 0;

	wm_operand_of_argument(1, false, &like.action.operands[WM_HOOK_RESULT]);
	wm_operand_of_argument(2, false, &like.action.operands[WM_HOOK_FILL]);
	wm_vec_each(at, tail_calls)
		if (rc == 0 && wm_can_trap(file, *at))
			rc = wm_plan_add(plan, like, (struct wm_probe_site){ file, *at });
	return rc;
}

static int add_allocator_function(struct wm_plan *plan, struct wm_code_file *file, uint64_t address,
				  const struct allocator_function *kind)
{
	const uint8_t *arguments = kind->arguments;
	struct wm_hook entry = { { .role = WM_HOOK_ALLOCATES }, WM_PROBE_OF_HEAP };
	WM_CLEANUP(wm_exits_free) struct wm_exits exits = {};
	int rc = arguments[WM_HOOK_SIZE] ? wm_find_exits(file, address, MOST_CALLEES, &exits) : 0;
	struct wm_hook back = { { .role = WM_HOOK_ALLOCATED }, WM_PROBE_OF_HEAP };

	/* One that only passes the call on needs no hook. */
	if (rc < 0 || (arguments[WM_HOOK_SIZE] && !exits.returns.count))
		return rc;
	for (size_t i = 0; i < WM_HOOK_OPERANDS; i++)
		if (arguments[i])
			wm_operand_of_argument(arguments[i], false, &entry.action.operands[i]);
	wm_vec_each(at, &exits.returns)
		rc = rc ?: wm_plan_add(plan, back, (struct wm_probe_site){ file, *at });
	if (rc == 0 && kind->clears)
		rc = add_clearing(plan, file, &exits.tail_calls);
	return rc ?: wm_plan_add_entry(plan, entry, file, address);
}

/* Whether it is a new or a delete that takes a place or an arena, and so leaves the heap alone. */
static bool is_placement(const char *symbol)
{
	static const char *const operators[] = { "_Znwm", "_Znam", "_ZdlPv", "_ZdaPv" };
	/* In the order that they have: a size, an alignment, nothrow, and tcmalloc's hint. */
	static const char *const usual[] = { "m", "St11align_val_t", "RKSt9nothrow_t",
					     "12__hot_cold_t" };
	const char *rest = "";

	for (size_t i = 0; i < WM_COUNT(operators); i++)
		if (wm_starts_with(symbol, operators[i]))
			rest = symbol + strlen(operators[i]);
	for (size_t i = 0; i < WM_COUNT(usual); i++)
		if (wm_starts_with(rest, usual[i]))
			rest += strlen(usual[i]);
	return rest[0] && !strchr("@.", rest[0]);
}

/* Returns how many there are of the table's first function. */
static int add_table(struct wm_plan *plan, struct wm_code_file *file, const char *prefix,
		     const struct allocator_function *table, size_t count)
{
	int rc = 0, found = 0;

	for (size_t i = 0; i < count && rc == 0 && (found || !i); i++) {
		WM_AUTO_VEC wm_function_refs functions = {};
		char name[64];

		snprintf(name, sizeof(name), "%s%s", prefix, table[i].name);
		rc = wm_code_file_find(file, name, &functions);
		wm_vec_keep(function, &functions,
			    !(*function)->is_chooser && !is_placement((*function)->symbol));
		wm_vec_each(function, &functions)
			rc = rc
				     ?: add_allocator_function(plan, file, (*function)->address,
							       &table[i]);
		found = found ?: (int)functions.count;
	}
	return rc ?: found;
}

/* A new that is not the allocator's own just calls malloc. */
static int add_allocators(struct wm_plan *plan, struct wm_code_file *file)
{
	static const char *const prefixes[] = { "", "je_", "_rjem_", "tc_", "mi_" };
	bool has_malloc = false;
	int rc = 0;

	for (size_t i = 0; i < WM_COUNT(prefixes) && rc >= 0; i++) {
		rc = add_table(plan, file, prefixes[i], allocator_functions,
			       WM_COUNT(allocator_functions));
		has_malloc |= rc > 0;
	}
	if (rc >= 0 && has_malloc)
		rc = add_table(plan, file, "", language_functions, WM_COUNT(language_functions));
	if (rc >= 0)
		rc = add_table(plan, file, "", rust_functions, WM_COUNT(rust_functions));
	if (rc == 0)
		rc = add_table(plan, file, "__rustc::", rust_functions, WM_COUNT(rust_functions));
	return WM_MIN(rc, 0);
}

int wm_plan_heap(struct wm_plan *plan, struct wm_error *err)
{
	size_t before = plan->hooks.count;
	int rc = 0;

	if (plan->why_breakpoints)
		return wm_fail(
			err, EPERM,
			"--heap in a running process needs %s. Anyone can start a command with it",
			plan->why_breakpoints);
	wm_vec_each(file, &plan->files.own)
		rc = rc ?: add_allocators(plan, *file);
	if (rc == 0 && plan->hooks.count == before)
		return wm_fail(err, ENOENT,
			       "--heap: the target has no malloc: it is stripped, or has a heap of "
			       "its own, as Go does");
	return rc < 0 ? wm_error_prefix(err, rc, "--heap") : 0;
}

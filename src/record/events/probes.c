#include "record/events/probes.h"

#include <fcntl.h>
#include <gnu/lib-names.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>

#include "base/arch.h"
#include "base/text/units.h"
#include "event/tracefs.h"
#include "event/tracepoints.h"
#include "record/probes/exits.h"
#include "record/probes/misses.h"
#include "record/probes/operand.h"
#include "record/probes/stepping.h"

#define PREFIX "waymark_"

/* Never with O_TRUNC, which would remove everyone's probes. */
static int open_definitions(int tracefs)
{
	return openat(tracefs, "uprobe_events", O_WRONLY | O_APPEND | O_CLOEXEC);
}

static int remove_one(void *definitions, const struct wm_tracepoint *probe)
{
	dprintf(*(int *)definitions, "-:%s/%s\n", probe->system, probe->name);
	return 0;
}

/* Those of a waymark that was killed do nothing, but would stay until the machine restarts. */
static int remove_if_orphaned(void *definitions, const struct wm_tracepoint *probe)
{
	pid_t owner = (pid_t)strtol(probe->system + strlen(PREFIX), NULL, 10);

	return owner > 0 && kill(owner, 0) < 0 && errno == ESRCH ? remove_one(definitions, probe)
								 : 0;
}

void wm_probes_remove(struct wm_probes *probes)
{
	if (!probes->count)
		return;

	WM_AUTO_CLOSE int tracefs = wm_tracefs_open(), definitions = open_definitions(tracefs);
	char pattern[sizeof(probes->system) + 2];

	snprintf(pattern, sizeof(pattern), "%s:*", probes->system);
	wm_tracepoints_find(&(struct wm_catalog){}, pattern, remove_one, &definitions);
	probes->count = 0;
}

/* The kernel's name for the register of a function's argument. */
static const char *argument(size_t index)
{
	static const char *const x86[] = { "%di", "%si", "%dx", "%cx" };
	static const char *const arm64[] = { "%x0", "%x1", "%x2", "%x3" };

	return WM_ARCH_HOST == WM_ARCH_ARM64 ? arm64[index] : x86[index];
}

int wm_probes_begin(struct wm_probes *probes, struct wm_error *err)
{
	WM_AUTO_CLOSE int tracefs = wm_tracefs_open();
	int definitions = tracefs < 0 ? -1 : open_definitions(tracefs);

	if (definitions < 0)
		return wm_fail(err, EACCES, "%s",
			       tracefs >= 0 && errno == ENOENT
				       ? "this kernel lacks CONFIG_UPROBE_EVENTS"
				       : "only root can place uprobes; use sudo");
	if (!probes->count++) {
		wm_tracepoints_find(&(struct wm_catalog){}, PREFIX "*:probe*", remove_if_orphaned,
				    &definitions);
		/* The time keeps apart processes that have one pid in different namespaces. */
		snprintf(probes->system, sizeof(probes->system), PREFIX "%d_%" PRIx64, getpid(),
			 wm_now());
	}
	return definitions;
}

/* By descriptor, since a definition has no way to quote a path. */
int wm_probes_place(const struct wm_probes *probes, int definitions,
		    const struct wm_probe_site *site, const char *fields, struct wm_error *err)
{
	uint64_t offset, semaphore_offset;
	char semaphore[32] = "";

	/* A probe anywhere but in code would change the program's data. */
	if (!wm_code_file_offset(site->file, site->address, PF_X, &offset) ||
	    (site->semaphore &&
	     !wm_code_file_offset(site->file, site->semaphore, PF_W, &semaphore_offset)))
		return wm_fail(err, ENOEXEC, "%s is damaged: a probe lies outside its segments",
			       site->file->elf->path);
	if (!wm_can_trap(site->file, site->address))
		return wm_fail(err, ENOTSUP,
			       "the kernel cannot safely probe the instruction at %s+%#" PRIx64,
			       wm_code_file_name(site->file), site->address);
	if (site->semaphore)
		snprintf(semaphore, sizeof(semaphore), "(%#" PRIx64 ")", semaphore_offset);
	if (dprintf(definitions, "p:%s/probe%u /proc/self/fd/%d:%#" PRIx64 "%s %s\n",
		    probes->system, probes->count, site->file->elf->fd, offset, semaphore,
		    fields) < 0)
		return wm_fail_errno(err, "the kernel refuses the probe");
	return 0;
}

static int take_id(void *spec, const struct wm_tracepoint *probe)
{
	wm_tracepoint_bind(probe, spec);
	return 0;
}

int wm_probes_bind(const struct wm_probes *probes, struct wm_event_spec *spec)
{
	char name[sizeof(probes->system) + 20];

	snprintf(name, sizeof(name), "%s:probe%u", probes->system, probes->count);

	int found = wm_tracepoints_find(&(struct wm_catalog){}, name, take_id, spec);

	return found > 0 ? 0 : found ?: -ENOENT;
}

/* An event on functions of one file, in the making. */
struct draft {
	struct wm_probes *probes;
	int definitions;
	struct wm_file_set files;
	wm_code_files found;
	wm_u64_vec placed;
};

static void free_draft(struct draft *draft)
{
	wm_close_at(&draft->definitions);
	wm_file_set_free(&draft->files);
	wm_vec_free(&draft->found);
	wm_vec_free(&draft->placed);
}

static int begin_draft(struct draft *draft, const char *file, struct wm_error *err)
{
	draft->definitions = wm_probes_begin(draft->probes, err);
	return draft->definitions < 0 ? draft->definitions
				      : wm_file_set_find(&draft->files, file, &draft->found, err);
}

static int place(struct draft *draft, uint64_t address, const char *fields, struct wm_error *err)
{
	if (wm_vec_has(&draft->placed, address))
		return 0;
	if (!wm_vec_push(&draft->placed, address))
		return -ENOMEM;
	return wm_probes_place(draft->probes, draft->definitions,
			       &(struct wm_probe_site){ draft->found.items[0], address }, fields,
			       err);
}

static int place_at_entry(struct draft *draft, uint64_t function, const char *fields,
			  struct wm_error *err)
{
	struct wm_bpf_hook arguments = {};

	for (unsigned i = 0; i < WM_HOOK_OPERANDS; i++)
		wm_operand_of_argument(i + 1, false, &arguments.operands[i]);

	uint64_t safe = wm_slide_point(draft->found.items[0], function, &arguments, WM_SAFE_PLACE);

	return place(draft, safe ?: function, fields, err);
}

static int place_at_exits(struct draft *draft, uint64_t function, struct wm_error *err)
{
	WM_CLEANUP(wm_exits_free) struct wm_exits exits = {};
	const char *result =
		WM_ARCH_HOST == WM_ARCH_ARM64 ? "ret=%x0 tail_call=\\0" : "ret=%ax tail_call=\\0";
	int rc = wm_find_exits(draft->found.items[0], function, 0, &exits);

	if (rc == 0 && exits.is_incomplete)
		return wm_fail(err, ENOTSUP, "its code does not show all its returns; try --probe");
	if (rc == 0 && !exits.returns.count && !exits.tail_calls.count)
		return wm_fail(err, EINVAL, "the function never returns");
	wm_vec_each(address, &exits.returns)
		rc = rc ?: place(draft, *address, result, err);
	wm_vec_each(address, &exits.tail_calls)
		rc = rc ?: place(draft, *address, "ret=\\0 tail_call=\\1", err);
	return rc;
}

/* Without fields, at their exits. */
static int place_at_functions(struct draft *draft, const char *name, const char *fields,
			      struct wm_error *err)
{
	WM_AUTO_VEC wm_function_refs functions = {};
	int rc = wm_find_functions(draft->found.items[0], name, &functions, err);

	if (rc == 0 && !functions.count)
		return wm_fail_for_function(&draft->found, true, name, err);
	wm_vec_each(function, &functions)
		rc = rc
			     ?: fields ? place_at_entry(draft, (*function)->address, fields, err)
				       : place_at_exits(draft, (*function)->address, err);
	return rc;
}

static int define(struct wm_probes *probes, struct wm_event_spec *spec,
		  const struct wm_search *search, struct wm_error *err)
{
	WM_CLEANUP(free_draft) struct draft draft = { probes, -1, { search } };
	const struct wm_probe_place *probe = &spec->probe;
	char fields[64];

	snprintf(fields, sizeof(fields), "arg1=%s arg2=%s arg3=%s arg4=%s", argument(0),
		 argument(1), argument(2), argument(3));
	return begin_draft(&draft, probe->file, err)
		       ?: place_at_functions(&draft, probe->function, probe->on_return ? NULL : fields, err)
		       ?: wm_probes_bind(probes, spec);
}

int wm_probes_define(struct wm_probes *probes, wm_event_specs *specs,
		     const struct wm_search *search, struct wm_error *err)
{
	wm_vec_each(spec, specs) {
		int rc = spec->probe.file[0] ? define(probes, spec, search, err) : 0;

		if (rc < 0)
			return wm_error_prefix(err, rc, "%s", spec->name);
	}
	return 0;
}

int wm_probes_define_opens(struct wm_probes *probes, struct wm_event_spec *spec,
			   struct wm_error *err)
{
	static const struct {
		const char *name;
		size_t path;
	} functions[] = { { "open64" }, { "__open64_nocancel" }, { "creat64" }, { "openat64", 1 } };
	const struct wm_search search = {};
	WM_CLEANUP(free_draft) struct draft draft = { probes, -1, { &search } };

	*spec = (struct wm_event_spec){ "open", .fires_in_user = true, .probe.file = LIBC_SO };

	int rc = begin_draft(&draft, LIBC_SO, err);

	for (size_t i = 0; i < WM_COUNT(functions) && rc == 0; i++) {
		const char *path = argument(functions[i].path);
		char fields[64];

		snprintf(fields, sizeof(fields), "address=%s path=+0(%s):string", path, path);
		rc = place_at_functions(&draft, functions[i].name, fields, err);
	}
	return rc ?: wm_probes_bind(probes, spec);
}

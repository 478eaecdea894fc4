#include "record/events/probes.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <gnu/lib-names.h>
#include <gnu/libc-version.h>
#include <inttypes.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>

#include "base/arch.h"
#include "base/text/units.h"
#include "event/tracefs.h"
#include "event/tracepoints.h"
#include "object/elf/entries.h"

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

static bool find_in(const char *folders, const char *name, char path[PATH_MAX])
{
	for (size_t length; folders && *folders; folders += length + (folders[length] == ':')) {
		length = strcspn(folders, ":");
		snprintf(path, PATH_MAX, "%.*s/%s", (int)length, folders, name);
		if (length && access(path, R_OK) == 0)
			return true;
	}
	return false;
}

/* A bare name is a program on the PATH, a library, or failing those a file here. */
static void find_file(const char *name, char path[PATH_MAX])
{
	char beside_libc[PATH_MAX] = "";
	Dl_info libc;

	if (dladdr(gnu_get_libc_version(), &libc) && strchr(libc.dli_fname, '/'))
		snprintf(beside_libc, sizeof(beside_libc), "%.*s",
			 (int)(strrchr(libc.dli_fname, '/') - libc.dli_fname), libc.dli_fname);
	if (strchr(name, '/') ||
	    !(find_in(getenv("PATH"), name, path) ||
	      find_in(getenv("LD_LIBRARY_PATH"), name, path) || find_in(beside_libc, name, path) ||
	      find_in("/usr/local/lib:/usr/lib", name, path)))
		snprintf(path, PATH_MAX, "%s", name);
}

/* The kernel's name for the register of a function's argument; NULL if we know none. */
static const char *argument(size_t index)
{
	static const char *const x86[] = { "%di", "%si", "%dx", "%cx" };
	static const char *const arm64[] = { "%x0", "%x1", "%x2", "%x3" };

	if (WM_ARCH_HOST == WM_ARCH_OTHER)
		return NULL;
	return WM_ARCH_HOST == WM_ARCH_ARM64 ? arm64[index] : x86[index];
}

/* One probe in the making. It may have many places, all in one file. */
struct draft {
	struct wm_probes *probes;
	int definitions;
	int file;
	struct wm_elf *elf;
	wm_u64_vec offsets;
};

static void free_draft(struct draft *draft)
{
	WM_AUTO_ELF struct wm_elf *elf = draft->elf;

	wm_close_at(&draft->definitions);
	wm_close_at(&draft->file);
	wm_vec_free(&draft->offsets);
}

static int begin_draft(struct draft *draft, const char *name, struct wm_warnings *warnings,
		       struct wm_error *err)
{
	WM_AUTO_CLOSE int tracefs = wm_tracefs_open();
	struct wm_probes *probes = draft->probes;
	char path[PATH_MAX];

	draft->definitions = tracefs < 0 ? -1 : open_definitions(tracefs);
	if (draft->definitions < 0)
		return wm_fail(err, EACCES, "%s",
			       tracefs >= 0 && errno == ENOENT
				       ? "this kernel lacks CONFIG_UPROBE_EVENTS"
				       : "only root can place uprobes; use sudo");
	if (!probes->count++) {
		wm_tracepoints_find(&(struct wm_catalog){}, PREFIX "*:probe*", remove_if_orphaned,
				    &draft->definitions);
		/* The time keeps apart processes that have one pid in different namespaces. */
		snprintf(probes->system, sizeof(probes->system), PREFIX "%d_%" PRIx64, getpid(),
			 wm_now());
	}
	find_file(name, path);

	int rc = wm_elf_open_path(NULL, path, warnings, &draft->elf);

	if (rc < 0)
		return wm_fail(err, -rc, "%s: %s", path,
			       rc == -ENOEXEC ? "not an ELF file" : strerror(-rc));
	/* By descriptor, since a definition has no way to quote a path. */
	draft->file = open(path, O_PATH | O_CLOEXEC);
	return 0;
}

/* Defines the draft's offsets from first on. kind is 'p', or 'r' for the return. */
static int place(const struct draft *draft, size_t first, char kind, const char *fields,
		 struct wm_error *err)
{
	for (size_t i = first; i < draft->offsets.count; i++)
		if (dprintf(draft->definitions, "%c:%s/probe%u /proc/self/fd/%d:%#" PRIx64 " %s\n",
			    kind, draft->probes->system, draft->probes->count, draft->file,
			    draft->offsets.items[i], fields) < 0)
			return wm_fail_errno(err, "the kernel refuses the probe");
	return 0;
}

static int take_id(void *spec, const struct wm_tracepoint *probe)
{
	wm_tracepoint_bind(probe, spec);
	return 0;
}

static int bind_latest(const struct wm_probes *probes, struct wm_event_spec *spec)
{
	char name[sizeof(probes->system) + 20];

	snprintf(name, sizeof(name), "%s:probe%u", probes->system, probes->count);

	int found = wm_tracepoints_find(&(struct wm_catalog){}, name, take_id, spec);

	return found > 0 ? 0 : found ?: -ENOENT;
}

static int define(struct wm_probes *probes, struct wm_event_spec *spec,
		  const struct wm_search *search, struct wm_error *err)
{
	WM_CLEANUP(free_draft) struct draft draft = { probes, -1, -1 };
	const struct wm_probe_place *probe = &spec->probe;
	char fields[64] = "";
	int rc;

	if (probe->on_return)
		snprintf(fields, sizeof(fields), "ret=$retval");
	else if (argument(0))
		snprintf(fields, sizeof(fields), "arg1=%s arg2=%s arg3=%s arg4=%s", argument(0),
			 argument(1), argument(2), argument(3));
	if ((rc = begin_draft(&draft, probe->file, search->warnings, err)) < 0 ||
	    (rc = wm_find_entries(draft.elf, search, probe->function, &draft.offsets, err)) < 0 ||
	    (rc = place(&draft, 0, probe->on_return ? 'r' : 'p', fields, err)) < 0)
		return rc;
	return bind_latest(probes, spec);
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
	WM_CLEANUP(free_draft) struct draft draft = { probes, -1, -1 };

	*spec = (struct wm_event_spec){ "open", .fires_in_user = true, .probe.file = LIBC_SO };

	int rc = argument(0) ? begin_draft(&draft, LIBC_SO, NULL, err) : -ENOTSUP;

	for (size_t i = 0; i < WM_COUNT(functions) && rc == 0; i++) {
		const char *path = argument(functions[i].path);
		size_t first = draft.offsets.count;
		char fields[64];

		snprintf(fields, sizeof(fields), "address=%s path=+0(%s):string", path, path);
		rc = wm_find_entries(draft.elf, NULL, functions[i].name, &draft.offsets, err)
			     ?: place(&draft, first, 'p', fields, err);
	}
	return rc ?: bind_latest(probes, spec);
}

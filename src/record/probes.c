#include "record/probes.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <gnu/libc-version.h>
#include <inttypes.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>

#include "base/arch.h"
#include "base/units.h"
#include "event/tracefs.h"
#include "event/tracepoints.h"
#include "object/entries.h"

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

static const char *fields_of(const struct wm_probe_place *place)
{
	if (place->on_return)
		return "ret=$retval";
	if (WM_ARCH_HOST == WM_ARCH_X86_64)
		return "arg1=%di arg2=%si arg3=%dx arg4=%cx";
	return WM_ARCH_HOST == WM_ARCH_ARM64 ? "arg1=%x0 arg2=%x1 arg3=%x2 arg4=%x3" : "";
}

static int take_id(void *spec, const struct wm_tracepoint *probe)
{
	wm_tracepoint_bind(probe, spec);
	return 0;
}

static int define(struct wm_probes *probes, int definitions, struct wm_event_spec *spec,
		  const struct wm_search *search, struct wm_error *err)
{
	const struct wm_probe_place *place = &spec->probe;
	WM_AUTO_ELF struct wm_elf *elf = NULL;
	WM_AUTO_VEC wm_u64_vec offsets = {};
	char path[PATH_MAX];

	find_file(place->file, path);

	int rc = wm_elf_open_path(path, search->warnings, &elf);

	if (rc < 0)
		return wm_fail(err, -rc, "%s: %s", path,
			       rc == -ENOEXEC ? "not an ELF file" : strerror(-rc));
	if ((rc = wm_find_entries(elf, search, place->function, &offsets, err)) < 0)
		return rc;

	/* By descriptor, since a definition has no way to quote a path. */
	WM_AUTO_CLOSE int file = open(path, O_PATH | O_CLOEXEC);

	probes->count++;
	wm_vec_each(offset, &offsets)
		if (dprintf(definitions, "%c:%s/probe%u /proc/self/fd/%d:%#" PRIx64 " %s\n",
			    place->on_return ? 'r' : 'p', probes->system, probes->count, file,
			    *offset, fields_of(place)) < 0)
			return wm_fail_errno(err, "the kernel refuses the probe");
	snprintf(path, sizeof(path), "%s:probe%u", probes->system, probes->count);
	rc = wm_tracepoints_find(&(struct wm_catalog){}, path, take_id, spec);
	return rc > 0 ? 0 : rc ?: -ENOENT;
}

int wm_probes_define(struct wm_probes *probes, wm_event_specs *specs,
		     const struct wm_search *search, struct wm_error *err)
{
	WM_AUTO_CLOSE int definitions = -1;

	wm_vec_each(spec, specs) {
		if (!spec->probe.file[0])
			continue;
		if (definitions < 0) {
			WM_AUTO_CLOSE int tracefs = wm_tracefs_open();

			definitions = tracefs < 0 ? -1 : open_definitions(tracefs);
			if (definitions < 0)
				return wm_fail(err, EACCES, "%s: %s", spec->name,
					       tracefs >= 0 && errno == ENOENT
						       ? "this kernel lacks CONFIG_UPROBE_EVENTS"
						       : "only root can place uprobes; use sudo");
			wm_tracepoints_find(&(struct wm_catalog){}, PREFIX "*:probe*",
					    remove_if_orphaned, &definitions);
			/* The time keeps apart processes that have one pid in different namespaces.
			 */
			snprintf(probes->system, sizeof(probes->system), PREFIX "%d_%" PRIx64,
				 getpid(), wm_now());
		}

		int rc = define(probes, definitions, spec, search, err);

		if (rc < 0)
			return wm_error_prefix(err, rc, "%s", spec->name);
	}
	return 0;
}

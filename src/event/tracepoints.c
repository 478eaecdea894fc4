#include "event/tracepoints.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>

#include "base/os/directory.h"
#include "base/strings.h"
#include "event/tracefs.h"

struct search {
	int tracefs;
	const char *name;
	wm_tracepoint_visitor *visit;
	void *context;
	int found;
};

static int search_system(struct search *search, const char *system)
{
	WM_AUTO_DIRECTORY struct wm_directory names = {};
	char path[PATH_MAX];
	int rc = 0;

	snprintf(path, sizeof(path), "events/%s", system);
	if (wm_directory_read(search->tracefs, path, &names) == -ENOMEM)
		return -ENOMEM;
	for (size_t i = 0; i < names.count && rc == 0; i++) {
		struct wm_tracepoint tracepoint = { system, names.items[i]->d_name };
		WM_AUTO_OUT struct wm_out id = WM_OUT_MEMORY;

		if (fnmatch(search->name, tracepoint.name, 0) != 0)
			continue;
		snprintf(path, sizeof(path), "events/%s/%s/id", system, tracepoint.name);
		rc = wm_tracefs_read(search->tracefs, path, &id);
		if (rc < 0) {
			/* The folder also has plain files, and events that are for ftrace alone. */
			rc = rc == -ENOENT || rc == -ENOTDIR ? 0 : rc;
			continue;
		}
		tracepoint.id = strtoull(wm_out_string(&id), NULL, 10);
		search->found++;
		rc = search->visit(search->context, &tracepoint);
	}
	return rc;
}

int wm_tracepoints_find(const struct wm_catalog *catalog, const char *pattern,
			wm_tracepoint_visitor *visit, void *context)
{
	WM_AUTO_CLOSE int tracefs =
		catalog->tracefs ? open(catalog->tracefs, O_PATH | O_DIRECTORY | O_CLOEXEC)
				 : wm_tracefs_open();
	WM_AUTO_DIRECTORY struct wm_directory systems = {};
	WM_AUTO_FREE char *system = strndup(pattern, strcspn(pattern, ":"));
	const char *colon = strchr(pattern, ':');

	if (!system)
		return -ENOMEM;
	if (tracefs < 0)
		return tracefs == -ENODEV ? 0 : -EACCES;

	struct search search = { tracefs, colon ? colon + 1 : "", visit, context };
	int rc = wm_directory_read(tracefs, "events", &systems);

	for (size_t i = 0; i < systems.count && rc == 0; i++)
		if (fnmatch(system, systems.items[i]->d_name, 0) == 0)
			rc = search_system(&search, systems.items[i]->d_name);
	return rc < 0 ? rc : search.found;
}

/* The others are uprobes, under the names that `perf probe` and the kernel give them. */
bool wm_tracepoint_fires_in_user(const struct wm_tracepoint *tracepoint)
{
	return strcmp(tracepoint->system, "syscalls") == 0 ||
	       strcmp(tracepoint->system, "uprobes") == 0 ||
	       wm_starts_with(tracepoint->system, "probe_") ||
	       wm_starts_with(tracepoint->system, "sdt_");
}

void wm_tracepoint_bind(const struct wm_tracepoint *tracepoint, struct wm_event_spec *spec)
{
	spec->attr.type = WM_TYPE_TRACEPOINT;
	spec->attr.config = tracepoint->id;
	spec->fires_in_user |= wm_tracepoint_fires_in_user(tracepoint);
	wm_copy_text(spec->system, sizeof(spec->system), tracepoint->system);
	wm_copy_text(spec->tracepoint, sizeof(spec->tracepoint), tracepoint->name);
}

#include "event/listing.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <stdio.h>

#include "event/generic.h"
#include "event/open.h"
#include "event/pfm.h"
#include "event/pmu.h"
#include "event/refusal.h"
#include "event/tracefs.h"
#include "event/tracepoints.h"

struct lister {
	struct wm_listing *listing;
	const char *kind;
	const char *wildcard;
	struct wm_permissions permissions;
	bool has_counters;
	bool sees_kernel;
};

void wm_listing_free(struct wm_listing *listing)
{
	wm_vec_free(&listing->events);
	wm_arena_free(&listing->arena);
}

static bool is_wanted(const struct lister *lister, const char *name, const char *kind)
{
	return strcmp(lister->kind, kind) == 0 ||
	       fnmatch(lister->wildcard, name, FNM_CASEFOLD) == 0;
}

static int add(struct lister *lister, const char *name, const char *kind, bool available,
	       const char *note)
{
	struct wm_arena *arena = &lister->listing->arena;

	if (!is_wanted(lister, name, kind))
		return 0;

	struct wm_listed_event event = { wm_arena_copy(arena, name, strlen(name)), kind, available,
					 wm_arena_copy(arena, note, strlen(note)) };

	return event.name && event.note && wm_vec_push(&lister->listing->events, event) ? 0
											: -ENOMEM;
}

/*
 * It is opened on this thread and never enabled. What only whole CPUs have is judged by privilege.
 */
static int try_spec(const struct lister *lister, struct wm_event_spec *spec, struct wm_error *err)
{
	const struct wm_permissions *permissions = &lister->permissions;

	if (spec->is_uncore) {
		wm_error_set(err, "for whole CPUs: stat -a");
		return permissions->privileged || permissions->paranoid <= 0
			       ? 0
			       : wm_explain_refusal(-EACCES, spec, permissions, err);
	}
	spec->attr.flags |= WM_ATTR_DISABLED;

	WM_AUTO_CLOSE int fd =
		wm_event_open(&(struct wm_opener){}, spec, (struct wm_event_target){ 0, -1, -1 });

	if (fd == -ENOENT || fd == -ENODEV)
		return wm_fail(err, ENOENT, "this machine has no such counter");
	if (fd < 0)
		return wm_explain_refusal(fd, spec, permissions, err);
	if (spec->attr.flags & WM_ATTR_EXCLUDE_KERNEL && !wm_attr_is_clock(&spec->attr))
		wm_error_set(err, "in user mode only");
	return wm_event_check_audible(spec, permissions, err);
}

/* One half of a hybrid CPU is enough. */
static bool can_open(const struct lister *lister, const char *text, struct wm_error *err)
{
	WM_AUTO_VEC wm_event_specs specs = {};

	wm_events_parse(text, &specs, err);
	wm_vec_each(spec, &specs) {
		err->message[0] = '\0';
		if (try_spec(lister, spec, err) == 0)
			return true;
	}
	return false;
}

static int add_tried(struct lister *lister, const char *name, const char *kind, const char *text)
{
	struct wm_error err = {};
	bool available = is_wanted(lister, name, kind) && can_open(lister, text, &err);
	/* The message begins by naming the event, as the row does. */
	const char *reason = strstr(err.message, ": ");

	return add(lister, name, kind, available, reason && !available ? reason + 2 : err.message);
}

static int add_generic_events(struct lister *lister)
{
	struct wm_generic_event event;
	int rc = 0;

	for (size_t i = 0; rc == 0 && wm_generic_event_at(i, &event); i++) {
		const char *kind = event.type == WM_TYPE_HARDWARE   ? "hardware"
				   : event.type == WM_TYPE_HW_CACHE ? "cache"
								    : "software";

		if (event.type != WM_TYPE_SOFTWARE ||
		    (event.config != WM_SW_DUMMY && event.config != WM_SW_BPF_OUTPUT))
			rc = add_tried(lister, event.name, kind, event.name);
	}
	return rc;
}

static int add_pmu_events(struct lister *lister)
{
	WM_AUTO_VEC wm_pmu_vec pmus = {};
	int rc = wm_pmus_read(&(struct wm_catalog){}, &pmus);

	wm_vec_each(pmu, &pmus) {
		WM_AUTO_DIRECTORY struct wm_directory names = {};
		char name[sizeof(pmu->name) + NAME_MAX + 3];

		rc = rc ?: wm_pmu_list_events(pmu, &names);
		wm_vec_each(entry, &names) {
			snprintf(name, sizeof(name), "%s/%s/", pmu->name, (*entry)->d_name);
			if (rc == 0 && wm_pmu_has_event(pmu, (*entry)->d_name))
				rc = add_tried(lister, name, "pmu", name);
		}
	}
	return rc;
}

static int add_cpu_event(void *lister, const char *name, const char *description)
{
	return add(lister, name, "cpu", true, description);
}

/* They are not tried: closing one takes the kernel some 50 ms. */
static int add_tracepoint(void *context, const struct wm_tracepoint *tracepoint)
{
	struct lister *lister = context;
	bool available = lister->sees_kernel || wm_tracepoint_fires_in_user(tracepoint);
	char name[2 * NAME_MAX + 2];

	if (strcmp(tracepoint->system, "ftrace") == 0)
		return 0;
	snprintf(name, sizeof(name), "%s:%s", tracepoint->system, tracepoint->name);
	return add(lister, name, "tracepoint", available, available ? "" : "needs root");
}

static int add_traced_events(struct lister *lister)
{
	WM_AUTO_CLOSE int tracefs = wm_tracefs_open();
	bool has_probes = tracefs >= 0 && faccessat(tracefs, "uprobe_events", W_OK, 0) == 0;
	int rc = add(lister, "uprobe:FILE:FUNCTION", "uprobe", has_probes,
		     has_probes ? "uretprobe: for its returns"
				: "needs root, and CONFIG_UPROBE_EVENTS");

	if (rc == 0)
		rc = wm_tracepoints_find(&(struct wm_catalog){}, "*:*", add_tracepoint, lister);
	if (rc == -EACCES) {
		lister->wildcard = "*";
		return add(lister, "SYSTEM:NAME", "tracepoint", false,
			   "only root can list them here");
	}
	return WM_MIN(rc, 0);
}

int wm_listing_read(struct wm_listing *listing, const char *pattern)
{
	struct lister lister = { listing, pattern,
				 wm_arena_printf(&listing->arena, "*%s*", pattern),
				 wm_permissions_read() };
	struct wm_error ignored;
	char breakpoint[40];

	if (!lister.wildcard)
		return -ENOMEM;
	lister.has_counters = can_open(&lister, "cycles", &ignored);
	lister.sees_kernel = can_open(&lister, "context-switches", &ignored);
	snprintf(breakpoint, sizeof(breakpoint), "mem:%p:w", (void *)listing);

	int rc = add_generic_events(&lister) ?: add_pmu_events(&lister);

	if (rc == 0 && lister.has_counters)
		rc = wm_pfm_list(add_cpu_event, &lister);
	if (rc == 0)
		rc = add_tried(&lister, "mem:ADDRESS[/LENGTH][:rwx]", "breakpoint", breakpoint);
	return rc ?: add_traced_events(&lister);
}

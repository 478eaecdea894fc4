#include "event/names.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/suggest.h"

/* An event's first name is the one that it is shown by. */
static const struct known_event {
	const char *name;
	uint32_t type;
	uint32_t config;
} known_events[] = {
	{ "cycles", WM_TYPE_HARDWARE, WM_HW_CYCLES },
	{ "cpu-cycles", WM_TYPE_HARDWARE, WM_HW_CYCLES },
	{ "instructions", WM_TYPE_HARDWARE, WM_HW_INSTRUCTIONS },
	{ "cache-references", WM_TYPE_HARDWARE, WM_HW_CACHE_REFERENCES },
	{ "cache-misses", WM_TYPE_HARDWARE, WM_HW_CACHE_MISSES },
	{ "branches", WM_TYPE_HARDWARE, WM_HW_BRANCHES },
	{ "branch-instructions", WM_TYPE_HARDWARE, WM_HW_BRANCHES },
	{ "branch-misses", WM_TYPE_HARDWARE, WM_HW_BRANCH_MISSES },
	{ "bus-cycles", WM_TYPE_HARDWARE, WM_HW_BUS_CYCLES },
	{ "stalled-cycles-frontend", WM_TYPE_HARDWARE, WM_HW_STALLED_FRONTEND },
	{ "stalled-cycles-backend", WM_TYPE_HARDWARE, WM_HW_STALLED_BACKEND },
	{ "ref-cycles", WM_TYPE_HARDWARE, WM_HW_REF_CYCLES },
	{ "cpu-clock", WM_TYPE_SOFTWARE, WM_SW_CPU_CLOCK },
	{ "task-clock", WM_TYPE_SOFTWARE, WM_SW_TASK_CLOCK },
	{ "page-faults", WM_TYPE_SOFTWARE, WM_SW_PAGE_FAULTS },
	{ "faults", WM_TYPE_SOFTWARE, WM_SW_PAGE_FAULTS },
	{ "context-switches", WM_TYPE_SOFTWARE, WM_SW_CONTEXT_SWITCHES },
	{ "cs", WM_TYPE_SOFTWARE, WM_SW_CONTEXT_SWITCHES },
	{ "cpu-migrations", WM_TYPE_SOFTWARE, WM_SW_CPU_MIGRATIONS },
	{ "migrations", WM_TYPE_SOFTWARE, WM_SW_CPU_MIGRATIONS },
	{ "minor-faults", WM_TYPE_SOFTWARE, WM_SW_MINOR_FAULTS },
	{ "major-faults", WM_TYPE_SOFTWARE, WM_SW_MAJOR_FAULTS },
	{ "alignment-faults", WM_TYPE_SOFTWARE, WM_SW_ALIGNMENT_FAULTS },
	{ "emulation-faults", WM_TYPE_SOFTWARE, WM_SW_EMULATION_FAULTS },
	{ "dummy", WM_TYPE_SOFTWARE, WM_SW_DUMMY },
	{ "bpf-output", WM_TYPE_SOFTWARE, WM_SW_BPF_OUTPUT },
	{ "cgroup-switches", WM_TYPE_SOFTWARE, WM_SW_CGROUP_SWITCHES },
};

static int parse_name(const char *name, struct wm_attr *attr, struct wm_error *err)
{
	struct wm_suggestion suggestion = { .typed = name };

	for (size_t i = 0; i < WM_COUNT(known_events); i++) {
		if (strcmp(known_events[i].name, name) == 0) {
			attr->type = known_events[i].type;
			attr->config = known_events[i].config;
			return 0;
		}
		wm_suggest(&suggestion, known_events[i].name);
	}
	if (suggestion.best)
		return wm_fail(err, EINVAL, "unknown event '%s'; did you mean '%s'?", name,
			       suggestion.best);
	return wm_fail(err, EINVAL, "unknown event '%s'; try cycles, cpu-clock or page-faults",
		       name);
}

static int parse_modifiers(const char *letters, struct wm_event_spec *spec, struct wm_error *err)
{
	uint64_t excluded = WM_ATTR_EXCLUDE_USER | WM_ATTR_EXCLUDE_KERNEL | WM_ATTR_EXCLUDE_HV;
	unsigned precise = 0;

	for (const char *letter = letters; *letter; letter++) {
		if (*letter == 'u')
			excluded &= ~WM_ATTR_EXCLUDE_USER;
		else if (*letter == 'k')
			excluded &= ~WM_ATTR_EXCLUDE_KERNEL;
		else if (*letter == 'h')
			excluded &= ~WM_ATTR_EXCLUDE_HV;
		else if (*letter != 'p' || ++precise > 3)
			return wm_fail(err, EINVAL, "%s: the modifiers are u, k, h and p to ppp",
				       spec->name);
	}
	spec->modes_given = strpbrk(letters, "ukh");
	spec->attr.flags |= (spec->modes_given ? excluded : 0) | WM_ATTR_PRECISE(precise);
	return 0;
}

static int parse_event(const char *text, size_t length, struct wm_event_spec *spec,
		       struct wm_error *err)
{
	char name[sizeof(spec->name)];

	if (length >= sizeof(name))
		return wm_fail(err, EINVAL, "an event's name has at most %zu bytes",
			       sizeof(name) - 1);
	memcpy(spec->name, text, length);
	memcpy(name, spec->name, sizeof(name));

	char *modifiers = strchrnul(name, ':');

	if (*modifiers)
		*modifiers++ = '\0';

	int rc = parse_name(name, &spec->attr, err);

	return rc < 0 ? rc : parse_modifiers(modifiers, spec, err);
}

int wm_events_parse(const char *list, wm_event_specs *specs, struct wm_error *err)
{
	do {
		struct wm_event_spec spec = {};
		size_t length = strcspn(list, ",");
		int rc = parse_event(list, length, &spec, err);

		if (rc < 0)
			return rc;
		if (!wm_vec_push(specs, spec))
			return -ENOMEM;
		list += length;
	} while (*list++);
	return 0;
}

const char *wm_event_name(const struct wm_attr *attr, struct wm_arena *arena)
{
	/* On hybrid machines the upper half of a hardware event's config names the PMU. */
	uint64_t config = attr->type == WM_TYPE_HARDWARE ? (uint32_t)attr->config : attr->config;

	for (size_t i = 0; i < WM_COUNT(known_events); i++)
		if (known_events[i].type == attr->type && known_events[i].config == config)
			return known_events[i].name;
	if (attr->type == WM_TYPE_RAW)
		return wm_arena_printf(arena, "r%" PRIx64, config);
	if (attr->type == WM_TYPE_TRACEPOINT)
		return wm_arena_printf(arena, "tracepoint-%" PRIu64, config);
	return wm_arena_printf(arena, "type-%u/config=%#" PRIx64 "/", attr->type, config);
}

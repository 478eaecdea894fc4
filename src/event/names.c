#include "event/names.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/strings.h"
#include "event/generic.h"
#include "event/lookup.h"
#include "event/modifiers.h"

/* An event of the cores that does not say of which kind. */
static bool fits_any_core(const struct wm_event_spec *spec)
{
	return !spec->pmu[0] &&
	       (wm_is_generic_hardware(&spec->attr) || spec->attr.type == WM_TYPE_RAW);
}

/* Appends what one kind of core can count of a group, if that is more than software. */
static int add_half(struct wm_event_lookup *lookup, const wm_event_specs *group,
		    const struct wm_pmu *pmu)
{
	wm_event_specs *specs = lookup->specs;
	size_t first = specs->count;
	bool has_hardware = false;

	wm_vec_each(member, group) {
		struct wm_event_spec half = *member;

		if (wm_event_is_half(member) && strcmp(member->pmu, pmu->name) != 0)
			continue;
		has_hardware |= wm_event_is_half(member) || fits_any_core(member);
		if (!member->pmu[0]) {
			wm_pmu_bind(pmu, true, &half);
			wm_name_after_pmu(&half);
		}
		if (!wm_vec_push(specs, half))
			return -ENOMEM;
	}
	if (!has_hardware)
		specs->count = first;
	return 0;
}

static void add_to_name(struct wm_event_spec *spec, const char *modifiers)
{
	size_t length = strlen(spec->name);

	/* A tracepoint happens in one mode anyway, and readers know it by its name. */
	if (spec->attr.type != WM_TYPE_TRACEPOINT)
		snprintf(spec->name + length, sizeof(spec->name) - length, "%s%s",
			 wm_ends_with(spec->name, "/") ? "" : ":", modifiers);
}

void wm_event_name_as_granted(struct wm_event_spec *spec)
{
	bool says_so = wm_ends_with(spec->name, ":u") || wm_ends_with(spec->name, "/u");

	if (!spec->modes_given && !says_so && spec->attr.flags & WM_ATTR_EXCLUDE_KERNEL &&
	    !wm_attr_is_clock(&spec->attr))
		add_to_name(spec, "u");
}

/* Makes the events from first on a group or not, and gives them the group's modifiers. */
static int join(struct wm_event_lookup *lookup, size_t first, const char *modifiers)
{
	int rc = 0;

	for (size_t i = first; modifiers && i < lookup->specs->count && rc == 0; i++) {
		struct wm_event_spec *spec = &lookup->specs->items[i];

		spec->is_member = i > first;
		rc = wm_apply_modifiers(modifiers, spec, lookup->err);
		if (strpbrk(modifiers, "ukh"))
			add_to_name(spec, modifiers);
	}
	return rc;
}

/*
 * Completes the events from first on: one group, or with NULL for its modifiers, what one name
 * stands for. No group can span two kinds of core, so on a hybrid CPU each gets its own.
 */
static int finish_item(struct wm_event_lookup *lookup, size_t first, const char *modifiers)
{
	WM_AUTO_VEC wm_event_specs group = {};
	wm_event_specs *specs = lookup->specs;
	bool needs_cores = false;

	for (size_t i = first; i < specs->count; i++)
		needs_cores |=
			fits_any_core(&specs->items[i]) || wm_event_is_half(&specs->items[i]);

	int rc = needs_cores ? wm_lookup_pmus(lookup) : 0;

	if (rc < 0 || !needs_cores || !wm_pmus_are_hybrid(&lookup->pmus))
		return rc < 0 ? rc : join(lookup, first, modifiers);
	if (!wm_vec_append(&group, specs->items + first, specs->count - first))
		return -ENOMEM;
	specs->count = first;
	wm_vec_each(pmu, &lookup->pmus) {
		size_t start = specs->count;

		if (rc == 0 && pmu->is_core)
			rc = add_half(lookup, &group, pmu) ?: join(lookup, start, modifiers);
	}
	return rc;
}

static void skip_spaces(const char **list)
{
	*list += strspn(*list, " \t\n");
}

static int take_event(struct wm_event_lookup *lookup, const char **list)
{
	wm_event_specs *specs = lookup->specs;
	size_t first = specs->count;

	skip_spaces(list);

	size_t length = wm_event_length(*list);
	WM_AUTO_FREE char *text = strndup(*list, length);

	if (!text)
		return -ENOMEM;
	*list += length;
	while (length && strchr(" \t\n", text[length - 1]))
		text[--length] = '\0';
	if (!length)
		return wm_fail(lookup->err, EINVAL,
			       **list == '{' ? "groups cannot nest"
					     : "an event is missing from the list");

	int rc = wm_lookup_event(lookup, text);

	/* A name stands for several hardware events only as the halves of one. */
	for (size_t i = first; i < specs->count; i++)
		specs->items[i].whole =
			1 + (uint32_t)(wm_event_is_half(&specs->items[i]) ? first : i);
	return rc;
}

static int take_group(struct wm_event_lookup *lookup, const char **list)
{
	size_t first = lookup->specs->count;
	int rc;

	do {
		++*list;
		rc = take_event(lookup, list);
	} while (rc == 0 && **list == ',');
	if (rc < 0)
		return rc;
	if (**list != '}')
		return wm_fail(lookup->err, EINVAL,
			       "a group lacks its }; in a shell, put it in quotes");

	bool has_modifiers = *++*list == ':';
	size_t length = has_modifiers ? strcspn(++*list, ", ") : 0;
	WM_AUTO_FREE char *modifiers = strndup(*list, length);

	*list += length;
	return modifiers ? finish_item(lookup, first, modifiers) : -ENOMEM;
}

static int take_item(struct wm_event_lookup *lookup, const char **list)
{
	size_t first = lookup->specs->count;

	skip_spaces(list);

	bool is_group = **list == '{';
	int rc = is_group ? take_group(lookup, list) : take_event(lookup, list);

	if (rc == 0 && !is_group)
		rc = finish_item(lookup, first, NULL);
	skip_spaces(list);
	if (rc == 0 && **list && **list != ',')
		return wm_fail(lookup->err, EINVAL, "a comma should come before '%.40s'", *list);
	return rc;
}

int wm_events_parse_in(const struct wm_catalog *catalog, const char *list, wm_event_specs *specs,
		       struct wm_error *err)
{
	struct wm_event_lookup lookup = { catalog, specs, err };
	size_t before = specs->count;
	int rc;

	do {
		rc = take_item(&lookup, &list);
	} while (rc == 0 && *list++);
	if (rc < 0)
		specs->count = before;
	wm_vec_free(&lookup.pmus);
	return rc;
}

int wm_events_parse(const char *list, wm_event_specs *specs, struct wm_error *err)
{
	return wm_events_parse_in(&(struct wm_catalog){}, list, specs, err);
}

const char *wm_event_name(const struct wm_attr *attr, struct wm_arena *arena)
{
	uint64_t config = wm_is_generic_hardware(attr) ? (uint32_t)attr->config : attr->config;
	struct wm_generic_event event;

	for (size_t i = 0; wm_generic_event_at(i, &event); i++)
		if (event.type == attr->type && event.config == config)
			return wm_arena_copy(arena, event.name, strlen(event.name));
	if (attr->type == WM_TYPE_RAW)
		return wm_arena_printf(arena, "r%" PRIx64, config);
	if (attr->type == WM_TYPE_TRACEPOINT)
		return wm_arena_printf(arena, "tracepoint-%" PRIu64, config);
	if (attr->type == WM_TYPE_BREAKPOINT)
		return wm_arena_printf(arena, "mem:%#" PRIx64, attr->config1);
	return wm_arena_printf(arena, "type-%u/config=%#" PRIx64 "/", attr->type, config);
}

#include "event/lookup.h"

#include <stdio.h>

#include "base/arch.h"
#include "base/strings.h"
#include "base/text/suggest.h"
#include "event/generic.h"
#include "event/modifiers.h"
#include "event/pfm.h"
#include "event/tracepoints.h"

enum { BREAK_ON_READ = 1, BREAK_ON_WRITE = 2, BREAK_ON_EXECUTE = 4, DEFAULT_WATCHED_BYTES = 4 };

/* An event's text, taken apart: NAME:MODIFIERS or NAME/TERMS/MODIFIERS. */
struct parts {
	struct wm_event_lookup *lookup;
	const char *text;
	const char *name;
	const char *terms; /* NULL without slashes */
	const char *modifiers;
};

int wm_lookup_pmus(struct wm_event_lookup *lookup)
{
	int rc = lookup->has_pmus ? 0 : wm_pmus_read(lookup->catalog, &lookup->pmus);

	lookup->has_pmus = true;
	return rc;
}

static bool is_probe(const char *text)
{
	return wm_starts_with(text, "uprobe:") || wm_starts_with(text, "uretprobe:");
}

static bool is_breakpoint(const char *text)
{
	return wm_starts_with(text, "mem:");
}

size_t wm_event_length(const char *list)
{
	bool slashes_pair = !is_probe(list) && !is_breakpoint(list), in_terms = false;
	size_t length = 0;

	for (; list[length] && (in_terms || !strchr(",{}", list[length])); length++)
		in_terms ^= slashes_pair && list[length] == '/';
	return length;
}

void wm_name_after_pmu(struct wm_event_spec *spec)
{
	char renamed[sizeof(spec->name) + sizeof(spec->pmu) + 3];
	const char *slash = strchr(spec->name, '/'), *rest = slash ?: wm_find_modifiers(spec->name);

	snprintf(renamed, sizeof(renamed), "%s/%.*s%c%s", spec->pmu, (int)(rest - spec->name),
		 spec->name, slash ? ',' : '/', rest + !!*rest);
	wm_copy_text(spec->name, sizeof(spec->name), renamed);
}

static struct wm_event_spec named(const char *text)
{
	struct wm_event_spec spec = {};

	wm_copy_text(spec.name, sizeof(spec.name), text);
	return spec;
}

/* These functions return 1 if they have added events, and 0 if the name is none of theirs. */
static int add(struct wm_event_lookup *lookup, struct wm_event_spec *spec, const char *modifiers)
{
	int rc = wm_apply_modifiers(modifiers, spec, lookup->err);

	if (rc < 0)
		return rc;
	if (lookup->specs->count >= WM_MAX_LISTED_EVENTS)
		return wm_fail(lookup->err, EINVAL, "there can be at most %d events",
			       WM_MAX_LISTED_EVENTS);
	return wm_vec_push(lookup->specs, *spec) ? 1 : -ENOMEM;
}

static int apply_common_terms(const struct parts *parts, struct wm_event_spec *spec)
{
	struct wm_error *err = parts->lookup->err;
	struct wm_term term;
	int rc;

	for (const char *terms = parts->terms ?: ""; (rc = wm_next_term(&terms, &term, err)) > 0;) {
		rc = wm_apply_common_term(&term, spec, err);
		if (rc <= 0)
			return rc
				       ?: wm_fail(err, EINVAL,
						  "it has no term '%s', only period, freq, name, "
						  "call-graph and stack-size",
						  term.key);
	}
	return rc;
}

static int add_with_terms(const struct parts *parts, struct wm_event_spec *spec)
{
	int rc = apply_common_terms(parts, spec);

	return rc < 0 ? rc : add(parts->lookup, spec, parts->modifiers);
}

/* uprobe:FILE:FUNCTION, where a C++ function has colons of its own. */
static int add_probe(struct wm_event_lookup *lookup, const char *text)
{
	struct wm_event_spec spec = { .attr.type = WM_TYPE_TRACEPOINT, .fires_in_user = true };
	const char *file = strchr(text, ':') + 1, *colon = strchrnul(file, ':');

	if (colon == file || !colon[0] || !colon[1])
		return wm_fail(lookup->err, EINVAL,
			       "name a file and a function, as in uprobe:./server:handle");
	if (snprintf(spec.probe.file, sizeof(spec.probe.file), "%.*s", (int)(colon - file), file) >=
		    (int)sizeof(spec.probe.file) ||
	    !wm_copy_text(spec.probe.function, sizeof(spec.probe.function), colon + 1))
		return wm_fail(lookup->err, EINVAL, "the file or function has too long a name");
	spec.probe.on_return = wm_starts_with(text, "uretprobe:");
	wm_copy_text(spec.name, sizeof(spec.name), text);
	return add(lookup, &spec, "");
}

/* mem:ADDRESS[/LENGTH][:ACCESS][:MODIFIERS] */
static int add_breakpoint(struct wm_event_lookup *lookup, const char *text)
{
	struct wm_event_spec spec = named(text);
	struct wm_attr *attr = &spec.attr;
	const char *at = strchr(text, ':') + 1;
	bool valid = wm_take_number(&at, &attr->config1);

	if (valid && *at == '/')
		valid = (at++, wm_take_number(&at, &attr->config2)) && attr->config2;
	if (!valid || (*at && *at++ != ':'))
		return wm_fail(lookup->err, EINVAL,
			       "write it as mem:ADDRESS[/LENGTH][:rwx], as in mem:0x404040/8:w");
	for (; *at && strchr("rwx", *at); at++)
		attr->bp_type |= *at == 'r'   ? BREAK_ON_READ
				 : *at == 'w' ? BREAK_ON_WRITE
					      : BREAK_ON_EXECUTE;
	if (attr->bp_type > BREAK_ON_EXECUTE)
		return wm_fail(lookup->err, EINVAL, "x goes with neither r nor w");
	if (!attr->bp_type)
		attr->bp_type = BREAK_ON_READ | BREAK_ON_WRITE;
	/* For code, x86 wants the size of a pointer and arm64 that of an instruction. */
	if (!attr->config2)
		attr->config2 = attr->bp_type == BREAK_ON_EXECUTE && WM_ARCH_HOST != WM_ARCH_ARM64
					? sizeof(long)
					: DEFAULT_WATCHED_BYTES;
	attr->type = WM_TYPE_BREAKPOINT;
	return add(lookup, &spec, at);
}

static int add_generic(const struct parts *parts)
{
	struct wm_event_spec spec = named(parts->text);

	spec.attr.type = WM_TYPE_RAW;
	if (!wm_generic_event_find(parts->name, &spec.attr) &&
	    !wm_parse_raw(parts->name, &spec.attr))
		return 0;
	return add_with_terms(parts, &spec);
}

static int add_of_pmu(const struct parts *parts, const struct wm_pmu *pmu, bool by_pmu)
{
	struct wm_event_lookup *lookup = parts->lookup;
	struct wm_event_spec spec = named(parts->text);
	char text[2 * sizeof(spec.name)];

	if (by_pmu) {
		snprintf(text, sizeof(text), "%s/%s/%s", pmu->name, parts->terms, parts->modifiers);
		spec = named(text);
	} else {
		memcpy(spec.pmu, pmu->name, sizeof(spec.pmu));
		wm_name_after_pmu(&spec);
	}
	snprintf(text, sizeof(text), "%s%s%s", by_pmu ? "" : parts->name, by_pmu ? "" : ",",
		 parts->terms ?: "");

	int rc = wm_pmu_configure(pmu, text, &spec, lookup->err);

	wm_pmu_bind(pmu, wm_pmus_are_hybrid(&lookup->pmus), &spec);
	return rc < 0 ? rc : add(lookup, &spec, parts->modifiers);
}

/* By the PMU's name, or else by the name of an event that some PMUs have. */
static int add_from_sysfs(const struct parts *parts, bool by_pmu)
{
	int rc = by_pmu && !parts->terms ? 0 : wm_lookup_pmus(parts->lookup);

	wm_vec_each(pmu, &parts->lookup->pmus)
		if (rc >= 0 && (by_pmu ? parts->terms && wm_pmu_matches(pmu, parts->name)
				       : wm_pmu_has_event(pmu, parts->name)))
			rc = add_of_pmu(parts, pmu, by_pmu);
	return rc;
}

static int add_tracepoint(void *context, const struct wm_tracepoint *tracepoint)
{
	const struct parts *parts = context;
	struct wm_event_spec spec = {};

	wm_tracepoint_bind(tracepoint, &spec);
	snprintf(spec.name, sizeof(spec.name), "%s:%s", tracepoint->system, tracepoint->name);

	int rc = add_with_terms(parts, &spec);

	return WM_MIN(rc, 0);
}

static int add_from_pfm(struct parts parts)
{
	struct wm_event_spec spec = named(parts.text);

	/* A unit mask, as in L2_LINES_IN:S, can look like modifiers. */
	if (!parts.terms && wm_pfm_encode(parts.text, &spec) == 0)
		parts.modifiers = "";
	else if (wm_pfm_encode(parts.name, &spec) < 0)
		return 0;

	int rc = wm_lookup_pmus(parts.lookup);

	wm_vec_each(pmu, &parts.lookup->pmus)
		if (pmu->type == spec.attr.type)
			wm_pmu_bind(pmu, wm_pmus_are_hybrid(&parts.lookup->pmus), &spec);
	return rc < 0 ? rc : add_with_terms(&parts, &spec);
}

static int fail_unknown(const struct parts *parts)
{
	struct wm_error *err = parts->lookup->err;
	struct wm_suggestion suggestion = { .typed = parts->name };
	struct wm_generic_event event, closest = {};

	for (size_t i = 0; wm_generic_event_at(i, &event); i++) {
		wm_suggest(&suggestion, event.name);
		if (suggestion.best == event.name) {
			closest = event;
			suggestion.best = closest.name;
		}
	}
	if (suggestion.best)
		return wm_fail(err, EINVAL, "unknown event; did you mean '%s'?", closest.name);
	return wm_fail(err, EINVAL, "unknown event%s; `waymark doctor --events` lists them%s",
		       parts->terms ? " or PMU" : "",
		       wm_pfm_encode("", &(struct wm_event_spec){}) == -ELIBACC
			       ? ", and libpfm4 would add this CPU's own"
			       : "");
}

static int add_by_name(struct parts *parts)
{
	bool may_be_tracepoint = strchr(parts->name, ':') && !strstr(parts->name, "::");
	int rc = add_from_sysfs(parts, true) ?: add_generic(parts) ?: add_from_sysfs(parts, false);

	if (rc == 0 && may_be_tracepoint)
		rc = wm_tracepoints_find(parts->lookup->catalog, parts->name, add_tracepoint,
					 parts);
	if (rc != 0 && rc != -EACCES)
		return rc;

	int from_pfm = add_from_pfm(*parts);

	if (from_pfm == 0 && rc == -EACCES)
		return wm_fail(parts->lookup->err, EACCES,
			       "only root can look up tracepoints here; use sudo");
	return from_pfm ?: fail_unknown(parts);
}

/* In cycles:x, what follows the colon is meant as modifiers, though it is none. */
static char *find_modifiers(char *text)
{
	char *colon = strchrnul(text, ':'), was = *colon;
	struct wm_attr attr;

	*colon = '\0';
	bool is_generic =
		(wm_generic_event_find(text, &attr) && strlen(colon + !!was) < strlen("ukhppp")) ||
		wm_parse_raw(text, &attr);

	*colon = was;
	return is_generic ? colon : wm_find_modifiers(text);
}

static int add_any(struct wm_event_lookup *lookup, const char *text)
{
	char copy[sizeof(lookup->specs->items->name)];
	struct parts parts = { lookup, text, copy };

	if (is_probe(text))
		return add_probe(lookup, text);
	if (!wm_copy_text(copy, sizeof(copy), text))
		return wm_fail(lookup->err, EINVAL, "an event has at most %zu bytes",
			       sizeof(copy) - 1);
	if (is_breakpoint(text))
		return add_breakpoint(lookup, text);

	char *slash = strchr(copy, '/'),
	     *end = slash ? strchr(slash + 1, '/') : find_modifiers(copy);

	if (!end)
		return wm_fail(lookup->err, EINVAL, "its terms need a / after them too");
	parts.modifiers = end + !!*end;
	*end = '\0';
	if (slash) {
		*slash = '\0';
		parts.terms = slash + 1;
	}
	return add_by_name(&parts);
}

int wm_lookup_event(struct wm_event_lookup *lookup, const char *text)
{
	int rc = add_any(lookup, text);

	return rc < 0 ? wm_error_prefix(lookup->err, rc, "%.300s", text) : 0;
}

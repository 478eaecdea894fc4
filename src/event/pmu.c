#include "event/pmu.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <locale.h>
#include <stdio.h>
#include <strings.h>

#include "base/os/file.h"
#include "base/strings.h"
#include "event/generic.h"
#include "event/modifiers.h"

struct line {
	char text[512];
};

/* The file of the PMU's directory whose path is these three together. */
static bool read_line(const struct wm_pmu *pmu, const char *folder, const char *name,
		      const char *suffix, struct line *line)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/%s/%s%s%s", pmu->root, pmu->name, folder, name, suffix);
	return !strchr(name, '/') && wm_read_line(path, line->text, sizeof(line->text)) >= 0;
}

static bool describe(struct wm_pmu *pmu)
{
	struct line line;
	uint64_t type;

	if (!read_line(pmu, "", "type", "", &line) || !wm_parse_count(line.text, &type) ||
	    type > UINT32_MAX)
		return false;
	pmu->type = (uint32_t)type;
	pmu->is_core = read_line(pmu, "", "cpus", "", &line);
	pmu->is_uncore = !pmu->is_core && read_line(pmu, "", "cpumask", "", &line);
	if (!pmu->is_core && !pmu->is_uncore)
		return true;
	/* A kind of core whose CPUs are all offline has an empty list. */
	return line.text[0] && wm_copy_text(pmu->cpus, sizeof(pmu->cpus), line.text);
}

int wm_pmus_read(const struct wm_catalog *catalog, wm_pmu_vec *pmus)
{
	const char *root = catalog->pmus ?: "/sys/bus/event_source/devices";
	WM_AUTO_DIRECTORY struct wm_directory names = {};

	if (wm_directory_read(AT_FDCWD, root, &names) == -ENOMEM)
		return -ENOMEM;
	wm_vec_each(name, &names) {
		struct wm_pmu pmu = { root };

		if (wm_copy_text(pmu.name, sizeof(pmu.name), (*name)->d_name) && describe(&pmu) &&
		    !wm_vec_push(pmus, pmu))
			return -ENOMEM;
	}
	return 0;
}

bool wm_pmus_are_hybrid(const wm_pmu_vec *pmus)
{
	size_t cores = 0;

	wm_vec_each(pmu, pmus)
		cores += pmu->is_core;
	return cores > 1;
}

static bool matches_instance(const char *name, const char *pattern)
{
	if (fnmatch(pattern, name, 0) == 0)
		return true;
	if (!wm_starts_with(name, pattern))
		return false;
	name += strlen(pattern);
	return name[0] == '_' && name[1] && !name[1 + strspn(name + 1, "0123456789")];
}

bool wm_pmu_matches(const struct wm_pmu *pmu, const char *pattern)
{
	static const char prefix[] = "uncore_";

	return matches_instance(pmu->name, pattern) ||
	       (wm_starts_with(pmu->name, prefix) &&
		matches_instance(pmu->name + strlen(prefix), pattern));
}

static int list(const struct wm_pmu *pmu, const char *folder, struct wm_directory *names)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/%s/%s", pmu->root, pmu->name, folder);
	return wm_directory_read(AT_FDCWD, path, names) == -ENOMEM ? -ENOMEM : 0;
}

int wm_pmu_list_events(const struct wm_pmu *pmu, struct wm_directory *names)
{
	return list(pmu, "events", names);
}

struct named_event {
	char name[NAME_MAX + 1]; /* as the kernel spells it */
	struct line terms;
};

/* In any case. Files such as NAME.scale say more about an event, and are none themselves. */
static bool find_event(const struct wm_pmu *pmu, const char *name, struct named_event *event)
{
	WM_AUTO_DIRECTORY struct wm_directory names = {};

	if (strchr(name, '.'))
		return false;
	wm_pmu_list_events(pmu, &names);
	wm_vec_each(entry, &names)
		if (strcasecmp((*entry)->d_name, name) == 0)
			return wm_copy_text(event->name, sizeof(event->name), (*entry)->d_name) &&
			       read_line(pmu, "events/", event->name, "", &event->terms);
	return false;
}

bool wm_pmu_has_event(const struct wm_pmu *pmu, const char *name)
{
	struct named_event event;

	return find_event(pmu, name, &event);
}

enum { CONFIGS = 5 };

/* An event while its terms are read. Fields go in last, so that no whole config overwrites them. */
struct draft {
	const struct wm_pmu *pmu;
	const char *own_terms;
	struct wm_event_spec *spec;
	struct wm_error *err;
	bool has_named_event;
	bool fields_replace; /* what is in their place; otherwise they only set bits, as in perf */
	struct config_change {
		uint64_t cleared, set;
	} changes[CONFIGS];
};

static uint64_t *config_at(struct wm_attr *attr, int index)
{
	uint64_t *configs[CONFIGS] = { &attr->config, &attr->config1, &attr->config2,
				       &attr->config3, &attr->config4 };

	return configs[index];
}

/* -1 for any other name. */
static int config_index(const char *name)
{
	static const char *const names[CONFIGS] = { "config", "config1", "config2", "config3",
						    "config4" };

	for (int i = 0; i < CONFIGS; i++)
		if (strcmp(names[i], name) == 0)
			return i;
	return -1;
}

/* From "0-7,32-35". 0 if it is no such list. */
static uint64_t mask_of(const char *ranges)
{
	for (uint64_t mask = 0, first, last;; ranges++) {
		if (!wm_take_number(&ranges, &first))
			return 0;
		last = first;
		if (*ranges == '-' && (ranges++, !wm_take_number(&ranges, &last)))
			return 0;
		if (last < first || last > 63)
			return 0;
		mask |= UINT64_MAX >> (63 - (last - first)) << first;
		if (*ranges != ',')
			return *ranges ? 0 : mask;
	}
}

/* format is as in "config:0-7,32-35". The value's bits go to those places, from the lowest up. */
static int set_field(struct draft *draft, char *format, const struct wm_term *term)
{
	int index = config_index(strsep(&format, ":"));
	uint64_t mask = format ? mask_of(format) : 0, value;
	int rc = wm_term_number(term, &value, draft->err);

	if (rc < 0)
		return rc;
	if (index < 0 || !mask)
		return wm_fail(draft->err, EBADMSG, "the kernel's format of %s is not understood",
			       term->key);

	struct config_change *change = &draft->changes[index];

	if (draft->fields_replace) {
		change->cleared |= mask;
		change->set &= ~mask;
	}
	for (uint64_t left = mask; left; left &= left - 1, value >>= 1)
		change->set |= value & 1 ? left & -left : 0;
	if (value)
		return wm_fail(draft->err, EINVAL, "%s is too large for the %d bits of %s",
			       term->value, __builtin_popcountll(mask), term->key);
	return 0;
}

static void apply_fields(struct draft *draft)
{
	for (int i = 0; i < CONFIGS; i++) {
		uint64_t *config = config_at(&draft->spec->attr, i);

		*config = (*config & ~draft->changes[i].cleared) | draft->changes[i].set;
		draft->changes[i] = (struct config_change){};
	}
}

static int fail_term(const struct wm_pmu *pmu, const char *key, struct wm_error *err)
{
	WM_AUTO_DIRECTORY struct wm_directory fields = {};
	WM_AUTO_OUT struct wm_out known = WM_OUT_MEMORY;

	list(pmu, "format", &fields);
	wm_vec_each(field, &fields)
		wm_out_printf(&known, "%s, ", (*field)->d_name);
	return wm_fail(err, EINVAL,
		       "%s has no event or term '%s'; its terms are %sconfig, config1, config2, "
		       "name and period",
		       pmu->name, key, wm_out_string(&known));
}

/* Returns 1, or 0 for a term that sets no part of the attr. */
static int set_term(struct draft *draft, const struct wm_term *term)
{
	int index = config_index(term->key), rc;
	struct line format;

	if (index >= 0)
		rc = wm_term_number(term, config_at(&draft->spec->attr, index), draft->err);
	else if (read_line(draft->pmu, "format/", term->key, "", &format))
		rc = set_field(draft, format.text, term);
	else
		return wm_apply_common_term(term, draft->spec, draft->err);
	return rc < 0 ? rc : 1;
}

/* One name for the terms that set the same thing. "read" may be an event, and not 0xead. */
static const char *meaning_of(const struct wm_pmu *pmu, const struct wm_term *term)
{
	if (strcmp(term->key, "freq") == 0)
		return "period";
	return !term->has_value && wm_parse_raw(term->key, &(struct wm_attr){}) &&
			       !wm_pmu_has_event(pmu, term->key)
		       ? "config"
		       : term->key;
}

static bool is_overridden(const struct draft *draft, const struct wm_term *term)
{
	struct wm_error ignored;
	struct wm_term own;

	for (const char *terms = draft->own_terms; wm_next_term(&terms, &own, &ignored) > 0;)
		if (strcmp(meaning_of(draft->pmu, &own), meaning_of(draft->pmu, term)) == 0)
			return true;
	return false;
}

/* The program around the library may have chosen a decimal comma. */
static double parse_scale(const char *text)
{
	locale_t plain = newlocale(LC_NUMERIC_MASK, "C", NULL);
	double scale = plain ? strtod_l(text, NULL, plain) : 0;

	if (plain)
		freelocale(plain);
	return scale;
}

/* The user's own terms win over those of the named event, wherever they stand. */
static int set_named_event(struct draft *draft, const struct named_event *event)
{
	const char *terms = event->terms.text;
	struct wm_term term;
	struct line line;
	int rc;

	if (draft->has_named_event)
		return wm_fail(draft->err, EINVAL,
			       "%s is a second event; give each its own %s/.../", event->name,
			       draft->pmu->name);
	draft->has_named_event = true;
	while ((rc = wm_next_term(&terms, &term, draft->err)) > 0) {
		if (is_overridden(draft, &term))
			continue;
		if (strcmp(term.value, "?") == 0)
			return wm_fail(draft->err, EINVAL, "%s needs a value for %s", event->name,
				       term.key);
		rc = set_term(draft, &term);
		if (rc <= 0)
			return rc < 0 ? rc : fail_term(draft->pmu, term.key, draft->err);
	}
	if (read_line(draft->pmu, "events/", event->name, ".scale", &line))
		draft->spec->scale = parse_scale(line.text);
	if (read_line(draft->pmu, "events/", event->name, ".unit", &line))
		wm_copy_text(draft->spec->unit, sizeof(draft->spec->unit), line.text);
	return rc;
}

static bool find_generic(const struct wm_pmu *pmu, const char *name, struct wm_attr *attr)
{
	return (pmu->is_core || pmu->type == WM_TYPE_RAW) && wm_generic_event_find(name, attr) &&
	       wm_is_generic_hardware(attr);
}

static bool sets_config(const struct wm_pmu *pmu, const struct wm_term *term)
{
	struct line format;

	if (read_line(pmu, "format/", term->key, "", &format))
		return wm_starts_with(format.text, "config:");
	return strcmp(meaning_of(pmu, term), "config") == 0 || wm_pmu_has_event(pmu, term->key) ||
	       find_generic(pmu, term->key, &(struct wm_attr){});
}

static bool shares_config(const struct draft *draft, const struct wm_term *term)
{
	struct wm_error ignored;
	struct wm_term other;

	for (const char *terms = draft->own_terms; wm_next_term(&terms, &other, &ignored) > 0;)
		if (strcmp(other.key, term->key) != 0 && sets_config(draft->pmu, &other))
			return true;
	return false;
}

/* A term without a value may name an event: the PMU's own, a raw one, or a generic one. */
static int set_event(struct draft *draft, const struct wm_term *term)
{
	const struct wm_pmu *pmu = draft->pmu;
	struct wm_attr generic = {}, *attr = &draft->spec->attr;
	struct named_event event;

	if (term->has_value)
		return fail_term(pmu, term->key, draft->err);

	bool is_generic = find_generic(pmu, term->key, &generic);

	/* A generic event's config is the kernel's own number, with no room for more. */
	if (is_generic && !shares_config(draft, term)) {
		attr->type = generic.type;
		attr->config = generic.config;
		return 0;
	}
	if (find_event(pmu, term->key, &event))
		return set_named_event(draft, &event);
	if (is_generic)
		return wm_fail(
			draft->err, EINVAL,
			"%s takes no fields and no other event; use %s's own name for it, or "
			"event=",
			term->key, pmu->name);
	return wm_parse_raw(term->key, attr) ? 0 : fail_term(pmu, term->key, draft->err);
}

static int set_terms(struct draft *draft, const char *terms)
{
	struct wm_term term;
	int rc;

	while ((rc = wm_next_term(&terms, &term, draft->err)) > 0)
		if ((rc = set_term(draft, &term) ?: set_event(draft, &term)) < 0)
			return rc;
	apply_fields(draft);
	return rc;
}

/* With none of these it would trace no branches, and at no known time. Older kernels lack some. */
static int set_intel_pt_defaults(struct draft *draft)
{
	static const char *const defaults[] = { "pt", "branch", "tsc" };
	struct line format;
	int rc = 0;

	for (size_t i = 0; i < WM_COUNT(defaults) && rc == 0; i++)
		if (read_line(draft->pmu, "format/", defaults[i], "", &format))
			rc = set_terms(draft, defaults[i]);
	return rc;
}

int wm_pmu_configure(const struct wm_pmu *pmu, const char *terms, struct wm_event_spec *spec,
		     struct wm_error *err)
{
	bool is_intel_pt = strcmp(pmu->name, "intel_pt") == 0;
	struct draft draft = { pmu, terms, spec, err, .fields_replace = is_intel_pt };

	spec->attr.type = pmu->type;
	return (is_intel_pt ? set_intel_pt_defaults(&draft) : 0) ?: set_terms(&draft, terms);
}

void wm_pmu_bind(const struct wm_pmu *pmu, bool hybrid, struct wm_event_spec *spec)
{
	memcpy(spec->pmu, pmu->name, sizeof(spec->pmu));
	spec->is_uncore = pmu->is_uncore;
	if (pmu->is_uncore || hybrid)
		memcpy(spec->cpus, pmu->cpus, sizeof(spec->cpus));
	if (!hybrid || !pmu->is_core)
		return;
	/* Only kernels that know hybrid CPUs accept a PMU in the config. */
	if (wm_is_generic_hardware(&spec->attr))
		spec->attr.config |= (uint64_t)pmu->type << 32;
	else if (spec->attr.type == WM_TYPE_RAW)
		spec->attr.type = pmu->type;
}

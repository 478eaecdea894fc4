/* From a name as typed to the functions that it may mean. */
#include "analysis/annotate/output.h"
#include "base/text/suggest.h"

/* Past the template arguments that start at name. */
static const char *skip_arguments(const char *name)
{
	int depth = 0;

	do
		depth += (*name == '<') - (*name == '>');
	while (*++name && depth);
	return name;
}

/* Whether name starts with typed, but for template arguments, and has no more than a suffix. */
static bool spells(const char *typed, const char *name)
{
	for (; *typed; typed++, name++) {
		if (*name == '<' && *typed == ':')
			name = skip_arguments(name);
		if (*name != *typed)
			return false;
	}
	return strchr("(<[ @", *name) && strcmp(name, "@plt") != 0;
}

/* glibc has a variant of strcmp for each kind of CPU, such as __strcmp_avx2. */
static bool is_variant(const char *typed, const char *name)
{
	return wm_starts_with(name, "__") && wm_starts_with(name + 2, typed) &&
	       name[2 + strlen(typed)] == '_';
}

/* Whether typed is all of name but for a scope before it, and arguments or a suffix after it. */
static bool abbreviates(const char *typed, const char *name)
{
	int depth = 0; /* of brackets, inside which lie other names */

	for (const char *at = name; *at; at++) {
		if ((at == name || (depth <= 0 && strchr(":./ ", at[-1]))) && spells(typed, at))
			return true;
		depth += !!strchr("(<", *at) - !!strchr(")>", *at);
	}
	return false;
}

static bool is_exactly(const char *typed, const char *name)
{
	return strcmp(typed, name) == 0;
}

static const char *without_scope(const char *name)
{
	for (const char *at = name; *at && !strchr("(<", *at); at++)
		if (strchr(":.", *at) && at[1])
			name = at + 1;
	return name;
}

static int fail_with_suggestion(const struct wm_annotator *annotator, const char *typed,
				struct wm_error *err)
{
	struct wm_suggestion suggestion = { typed };
	const char *close = NULL, *containing = NULL;

	wm_vec_each(function, &annotator->functions) {
		const char *name = function->key.name, *best = suggestion.best;

		if (strcmp(name, typed) == 0)
			return wm_fail(err, ESRCH, "'%s' is in %s, which --dso leaves out", typed,
				       function->key.dso);
		wm_suggest(&suggestion, name);
		wm_suggest(&suggestion, without_scope(name));
		if (suggestion.best != best)
			close = name;
		if (!containing && strcasestr(name, typed))
			containing = name;
	}
	if (close || containing)
		return wm_fail(err, ESRCH, "no sample is in a function '%s'; did you mean '%s'?",
			       typed, close ?: containing);
	return wm_fail(err, ESRCH, "no sample is in a function '%s'; 'waymark report' lists them",
		       typed);
}

int wm_annotator_find(const struct wm_annotator *annotator, const char *typed,
		      const struct wm_filter *filter, wm_function_list *matches,
		      struct wm_error *err)
{
	static bool (*const rules[])(const char *, const char *) = { is_exactly, abbreviates,
								     is_variant };

	for (size_t i = 0; i < WM_COUNT(rules) && !matches->count; i++) {
		wm_vec_each(function, &annotator->functions) {
			bool meant = typed ? rules[i](typed, function->key.name) : !matches->count;

			if (meant && wm_filter_takes_dso(filter, function->key.dso) &&
			    !wm_vec_push(matches, function))
				return -ENOMEM;
		}
	}
	if (matches->count)
		return 0;
	if (!typed || !annotator->functions.count)
		return wm_fail(err, ESRCH, "no sample is in a function with a name");
	return fail_with_suggestion(annotator, typed, err);
}

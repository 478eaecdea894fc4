/* From a name as typed to the functions that it may mean. */
#include "analysis/annotate_output.h"
#include "base/suggest.h"

/* Whether typed is all of name but for a scope before it, and arguments or a suffix after it. */
static bool abbreviates(const char *typed, const char *name)
{
	size_t length = strlen(typed);
	int depth = 0; /* of brackets, inside which lie other names */

	for (const char *at = name; *at; at++) {
		bool starts = at == name || (depth <= 0 && strchr(":./ ", at[-1]));

		if (starts && strncmp(at, typed, length) == 0 && strchr("(<[ @", at[length]))
			return true;
		depth += !!strchr("(<", *at) - !!strchr(")>", *at);
	}
	return false;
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
	for (int pass = 0; pass < 2 && !matches->count; pass++) {
		wm_vec_each(function, &annotator->functions) {
			const char *name = function->key.name;
			bool meant = !typed ? !matches->count
				     : pass ? abbreviates(typed, name)
					    : strcmp(typed, name) == 0;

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

#include "analysis/explain/pools.h"

#include "base/out.h"

void wm_thread_pools_free(struct wm_thread_pools *pools)
{
	wm_strings_free(&pools->patterns);
	wm_vec_free(&pools->names);
}

/* Digits that follow a letter are part of a word, as in cc1 and python3. */
static const char *pattern_of(struct wm_strings *patterns, const char *name)
{
	WM_AUTO_OUT struct wm_out pattern = WM_OUT_MEMORY;

	for (const char *at = name; *at;) {
		size_t digits =
			at > name && strchr("-_#/: ", at[-1]) ? strspn(at, "0123456789") : 0;

		wm_out_char(&pattern, digits ? '*' : *at);
		at += digits ?: 1;
	}

	const char *text = wm_out_string(&pattern);

	return pattern.error ? NULL : wm_strings_intern(patterns, text);
}

int wm_find_thread_pools(struct wm_thread_pools *pools, const struct wm_timeline *timeline)
{
	WM_TABLE(struct pool {
		const char *key;
		const char *name; /* its first thread's, until one has another */
	}) all = {};
	int rc = 0;

	wm_vec_each(track, &timeline->tracks) {
		const char *pattern = pattern_of(&pools->patterns, track->name);
		struct pool *pool = pattern ? wm_table_put(&all, &pattern) : NULL;

		if (!pool || !wm_vec_push(&pools->names, pattern)) {
			rc = -ENOMEM;
			break;
		}
		pool->name =
			!pool->name || strcmp(pool->name, track->name) == 0 ? track->name : pattern;
	}
	wm_vec_each(name, &pools->names) {
		const struct pool *pool = wm_table_get(&all, name);

		*name = pool->name;
	}
	wm_table_free(&all);
	return rc;
}

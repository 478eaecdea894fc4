#include "profile/measures.h"

#include "profile/heap_summary.h"
#include "profile/threads/elapsed.h"

static int summarise_measure(struct wm_profile *profile, struct wm_call_tree *tree,
			     struct wm_error *err)
{
	int rc = wm_measures_heap(profile->options.measure)
			 ? wm_profile_summarise_heap(profile, tree, err)
			 : wm_profile_summarise_elapsed(profile, tree, err);

	profile->found_any = tree->contexts.count;
	return rc;
}

int wm_profile_summarise(struct wm_profile *profile, unsigned keys, struct wm_call_tree *tree,
			 struct wm_error *err)
{
	WM_CLEANUP(wm_tally_free) struct wm_tally tally = {};

	tree->keys = keys;
	if (profile->options.measure != WM_MEASURE_CPU)
		return summarise_measure(profile, tree, err);

	int rc = wm_profile_tally(profile, tree, &tally, err);

	return rc < 0 ? rc : wm_call_tree_fill(tree, profile, &tally);
}

/* Judges the nodes of a diff's tree, for its flame graphs. */
#include "analysis/diff/diff.h"

static struct wm_change own_change(const struct wm_diff *diff, uint32_t node)
{
	return wm_diff_weigh(diff, wm_diff_node_total(diff, WM_BEFORE, node),
			     wm_diff_node_total(diff, WM_AFTER, node));
}

/* A sample counts once in a pool's total, however often the function recurs in it. */
int wm_diff_pool_calls(struct wm_diff *diff)
{
	size_t labels = diff->tree.labels.count + 1;
	WM_AUTO_FREE uint32_t *open = calloc(labels, sizeof(*open));

	if (!open || !wm_vec_extend_to(&diff->sides[WM_BEFORE].pools, labels) ||
	    !wm_vec_extend_to(&diff->sides[WM_AFTER].pools, labels))
		return -ENOMEM;
	for (struct wm_tree_walk walk = { &diff->tree, WM_TREE_ROOT }; wm_tree_walk_next(&walk);) {
		struct wm_change change = own_change(diff, walk.node);
		uint32_t label = wm_node_label_id(&diff->tree, walk.node);

		if (walk.depth < 2 || wm_change_is_real(&change))
			continue;
		open[label] += walk.leaving ? -1 : 1;
		for (int side = 0; side < WM_DIFF_SIDES && !walk.leaving; side++) {
			struct wm_path_weight *pool = &diff->sides[side].pools.items[label];

			wm_weight_add(&pool->self, wm_diff_node_self(diff, side, walk.node));
			if (open[label] == 1)
				wm_weight_add(&pool->total,
					      wm_diff_node_total(diff, side, walk.node));
		}
	}
	return 0;
}

struct wm_call_change wm_diff_call(const struct wm_diff *diff, uint32_t node)
{
	uint32_t label = wm_node_label_id(&diff->tree, node);
	const struct wm_path_weight *before = &diff->sides[WM_BEFORE].pools.items[label],
				    *after = &diff->sides[WM_AFTER].pools.items[label];
	const struct wm_call_change choices[] = {
		{ own_change(diff, node), WM_BY_CALL },
		{ wm_diff_weigh(diff, before->total, after->total), WM_BY_POOLED_TOTAL },
		{ wm_diff_weigh(diff, before->self, after->self), WM_BY_POOLED_SELF },
	};

	for (size_t i = 0; i < WM_COUNT(choices); i++)
		if (wm_change_is_real(&choices[i].change))
			return choices[i];
	return choices[0];
}

#include "formats/subtree.h"

uint32_t wm_subtree_add(struct wm_subtree *subtree, const struct wm_call_tree *tree, uint32_t node)
{
	const struct wm_subtree_node *known = NULL;

	subtree->path.count = 0;
	for (; wm_node_is_frame(tree, node) && !(known = wm_table_get(&subtree->nodes, &node));
	     node = wm_node_caller(tree, node))
		subtree->failed |= !wm_vec_push(&subtree->path, node);

	uint32_t id = known ? wm_table_id(&subtree->nodes, known) : WM_NONE;

	for (size_t i = subtree->path.count; i-- > 0;) {
		struct wm_subtree_node *added =
			wm_table_put(&subtree->nodes, &subtree->path.items[i]);

		if (!added) {
			subtree->failed = true;
			break;
		}
		added->caller = id;
		id = wm_table_id(&subtree->nodes, added);
	}
	return id;
}

void wm_subtree_free(struct wm_subtree *subtree)
{
	wm_table_free(&subtree->nodes);
	wm_vec_free(&subtree->path);
}

#include "profile/call_tree.h"

#include <errno.h>

void wm_call_tree_free(struct wm_call_tree *tree)
{
	wm_table_free(&tree->contexts);
	wm_table_free(&tree->labels);
	wm_table_free(&tree->nodes);
}

static bool add_root(struct wm_call_tree *tree)
{
	return tree->nodes.count ||
	       wm_table_put(&tree->nodes, (&(struct wm_node_key){ WM_NONE, WM_NONE }));
}

uint32_t wm_call_tree_child(struct wm_call_tree *tree, uint32_t parent, uint32_t label)
{
	struct wm_node_key key = { parent, label };
	struct wm_node *node =
		parent != WM_NONE && add_root(tree) ? wm_table_put(&tree->nodes, &key) : NULL;

	return node ? wm_table_id(&tree->nodes, node) : WM_NONE;
}

static int lighter_first(const void *left, const void *right, void *nodes)
{
	uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
	uint64_t a_period = ((struct wm_node *)nodes)[a].total.period;
	uint64_t b_period = ((struct wm_node *)nodes)[b].total.period;

	return a_period != b_period ? WM_COMPARE(a_period, b_period) : WM_COMPARE(b, a);
}

static void link_first(struct wm_node *nodes, uint32_t id)
{
	struct wm_node *parent = &nodes[nodes[id].key.parent];

	nodes[id].next_sibling = parent->first_child;
	parent->first_child = id;
}

static int sort_children(struct wm_node *nodes, struct wm_node *parent, wm_u32_vec *scratch)
{
	if (!parent->first_child || !nodes[parent->first_child].next_sibling)
		return 0;
	scratch->count = 0;
	for (uint32_t child = parent->first_child; child; child = nodes[child].next_sibling)
		if (!wm_vec_push(scratch, child))
			return -ENOMEM;
	wm_vec_sort_with(scratch, lighter_first, nodes);
	parent->first_child = 0;
	wm_vec_each(child, scratch)
		link_first(nodes, *child);
	return 0;
}

int wm_call_tree_finish(struct wm_call_tree *tree)
{
	WM_AUTO_VEC wm_u32_vec scratch = {};

	if (!add_root(tree))
		return -ENOMEM;

	struct wm_node *nodes = tree->nodes.items;

	for (uint32_t id = (uint32_t)tree->nodes.count - 1; id != WM_TREE_ROOT; id--) {
		wm_weight_add(&nodes[id].total, nodes[id].self);
		wm_weight_add(&nodes[nodes[id].key.parent].total, nodes[id].total);
		link_first(nodes, id);
	}
	wm_vec_each(node, &tree->nodes)
		if (sort_children(nodes, node, &scratch) < 0)
			return -ENOMEM;
	return 0;
}

static int add_inverted(struct wm_call_tree *inverted, const struct wm_node *nodes, uint32_t leaf)
{
	uint32_t context = leaf;

	while (nodes[context].key.parent != WM_TREE_ROOT)
		context = nodes[context].key.parent;

	uint32_t at = wm_call_tree_child(inverted, WM_TREE_ROOT, nodes[context].key.label);

	for (uint32_t frame = leaf; frame != context; frame = nodes[frame].key.parent)
		at = wm_call_tree_child(inverted, at, nodes[frame].key.label);
	if (at == WM_NONE)
		return -ENOMEM;
	wm_weight_add(&inverted->nodes.items[at].self, nodes[leaf].self);
	return 0;
}

int wm_call_tree_invert(struct wm_call_tree *tree)
{
	struct wm_call_tree old = { .nodes = tree->nodes };
	int rc = 0;

	memset(&tree->nodes, 0, sizeof(tree->nodes));
	for (uint32_t id = WM_TREE_ROOT + 1; id < old.nodes.count && rc == 0; id++)
		if (wm_weighs(old.nodes.items[id].self))
			rc = add_inverted(tree, old.nodes.items, id);
	wm_call_tree_free(&old);
	return rc < 0 ? rc : wm_call_tree_finish(tree);
}

bool wm_tree_walk_next(struct wm_tree_walk *walk)
{
	const struct wm_node *node = &walk->tree->nodes.items[walk->node];

	if (!walk->started) {
		walk->started = true;
		walk->node = walk->top;
	} else if (!walk->leaving && node->first_child) {
		walk->node = node->first_child;
		walk->depth++;
	} else if (!walk->leaving) {
		walk->leaving = true;
	} else if (walk->node == walk->top) {
		return false;
	} else if (node->next_sibling) {
		walk->node = node->next_sibling;
		walk->leaving = false;
	} else {
		walk->node = node->key.parent;
		walk->depth--;
	}
	return true;
}

#include "profile/call_tree.h"

#include <errno.h>

void wm_call_tree_free(struct wm_call_tree *tree)
{
	wm_table_free(&tree->contexts);
	wm_table_free(&tree->labels);
	wm_tree_free(&tree->edges);
	wm_vec_free(&tree->nodes);
}

uint32_t wm_call_tree_child(struct wm_call_tree *tree, uint32_t parent, uint32_t label)
{
	if (parent == WM_NONE || !wm_tree_plant(&tree->edges))
		return WM_NONE;
	return wm_tree_put(&tree->edges, (struct wm_edge){ parent, label });
}

bool wm_call_tree_weigh(struct wm_call_tree *tree, uint32_t node, struct wm_weight weight)
{
	if (node == WM_NONE || !wm_vec_extend_to(&tree->nodes, (size_t)node + 1))
		return false;
	wm_weight_add(&tree->nodes.items[node].total, weight);
	return true;
}

static int lighter_first(const void *left, const void *right, void *nodes)
{
	uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
	uint64_t a_period = ((struct wm_node *)nodes)[a].total.period;
	uint64_t b_period = ((struct wm_node *)nodes)[b].total.period;

	return a_period != b_period ? WM_COMPARE(a_period, b_period) : WM_COMPARE(b, a);
}

static void link_first(struct wm_node *nodes, struct wm_node *parent, uint32_t id)
{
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
		link_first(nodes, parent, *child);
	return 0;
}

int wm_call_tree_finish(struct wm_call_tree *tree)
{
	WM_AUTO_VEC wm_u32_vec scratch = {};

	if (!wm_tree_plant(&tree->edges) || !wm_vec_extend_to(&tree->nodes, tree->edges.count))
		return -ENOMEM;

	struct wm_node *nodes = tree->nodes.items;

	for (uint32_t id = (uint32_t)tree->nodes.count - 1; id != WM_TREE_ROOT; id--) {
		struct wm_node *parent = &nodes[wm_node_caller(tree, id)];

		wm_weight_add(&parent->total, nodes[id].total);
		link_first(nodes, parent, id);
	}
	wm_vec_each(node, &tree->nodes)
		if (sort_children(nodes, node, &scratch) < 0)
			return -ENOMEM;
	return 0;
}

int wm_call_tree_finish_with(struct wm_call_tree *tree, const wm_leaf_vec *leaves)
{
	if (!wm_vec_extend_to(&tree->nodes, tree->edges.count))
		return -ENOMEM;
	wm_vec_each(leaf, leaves)
		wm_weight_add(&tree->nodes.items[leaf->node].total, leaf->self);
	return wm_call_tree_finish(tree);
}

struct wm_call_tree wm_call_tree_take_nodes(struct wm_call_tree *tree)
{
	struct wm_call_tree taken = { .edges = tree->edges, .nodes = tree->nodes };

	tree->edges = (struct wm_tree){};
	memset(&tree->nodes, 0, sizeof(tree->nodes));
	return taken;
}

static uint32_t add_inverted(struct wm_call_tree *inverted, const struct wm_call_tree *tree,
			     uint32_t leaf)
{
	uint32_t context = wm_node_top(tree, leaf);
	uint32_t at = wm_call_tree_child(inverted, WM_TREE_ROOT, wm_node_label_id(tree, context));

	for (uint32_t frame = leaf; frame != context; frame = wm_node_caller(tree, frame))
		at = wm_call_tree_child(inverted, at, wm_node_label_id(tree, frame));
	return at;
}

int wm_call_tree_invert(struct wm_call_tree *tree)
{
	WM_CLEANUP(wm_call_tree_free) struct wm_call_tree old = wm_call_tree_take_nodes(tree);

	for (uint32_t id = WM_TREE_ROOT + 1; id < old.nodes.count; id++) {
		struct wm_weight self = wm_node_self(&old, id);

		if (wm_weighs(self) &&
		    !wm_call_tree_weigh(tree, add_inverted(tree, &old, id), self))
			return -ENOMEM;
	}
	return wm_call_tree_finish(tree);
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
		walk->node = wm_node_caller(walk->tree, walk->node);
		walk->depth--;
	}
	return true;
}

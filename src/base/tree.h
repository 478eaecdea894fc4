/*
 * A tree in which a parent and a label name each node. Nodes lie in the order of their insertion,
 * so an index serves as an id, and a parent's is the lower. Zero-initialised is empty.
 *
 * Paths are added from the root down, so most nodes lie right after their parents, and are found
 * there. Only the others are hashed: one for each path, however long it is.
 */
#pragma once

#include "base/table.h"

struct wm_edge {
	uint32_t parent;
	uint32_t label;
};

struct wm_tree {
	struct wm_edge *items; /* to each node; the first is the root's */
	size_t count;
	size_t capacity;
	struct wm_index forks; /* finds the nodes that do not follow their parents */
	size_t fork_count;
};

/* Gives an empty tree its root, whose parent and label are WM_NONE. */
static inline bool wm_tree_plant(struct wm_tree *tree)
{
	return tree->count || wm_vec_push(tree, (struct wm_edge){ WM_NONE, WM_NONE });
}

static inline void wm_tree_free(struct wm_tree *tree)
{
	free(tree->items);
	free(tree->forks.slots);
	*tree = (struct wm_tree){};
}

/* The child of a node of the tree, or WM_NONE. */
WM_INLINE uint32_t wm_tree_find(const struct wm_tree *tree, struct wm_edge edge)
{
	uint32_t next = edge.parent + 1;

	if (next == tree->count)
		return WM_NONE;
	if (memcmp(&tree->items[next], &edge, sizeof(edge)) == 0)
		return next;

	const struct wm_edge *fork =
		wm_table_search(&tree->forks, tree->items, sizeof(edge), &edge, sizeof(edge));

	return fork ? wm_table_id(tree, fork) : WM_NONE;
}

/* Adds a child that is not there yet. WM_NONE when memory runs out. */
WM_INLINE uint32_t wm_tree_add(struct wm_tree *tree, struct wm_edge edge)
{
	uint32_t node = (uint32_t)tree->count;

	if (node >= INT32_MAX || !wm_vec_reserve(tree, tree->count + 1))
		return WM_NONE;
	if (node != edge.parent + 1) {
		if (!wm_index_add_one_of(&tree->forks, wm_hash(&edge, sizeof(edge)), node,
					 tree->fork_count))
			return WM_NONE;
		tree->fork_count++;
	}
	tree->items[tree->count++] = edge;
	return node;
}

/* Finds the child, or else adds it. */
WM_INLINE uint32_t wm_tree_put(struct wm_tree *tree, struct wm_edge edge)
{
	uint32_t node = wm_tree_find(tree, edge);

	return node != WM_NONE ? node : wm_tree_add(tree, edge);
}

/*
 * A profile summed into a tree of calls. Keys choose what tells samples apart: some make the
 * context, such as the thread, and the rest label each frame. The root's children are the
 * contexts, and below each are its frames, outermost first. Zero-initialised is empty.
 */
#pragma once

#include "base/strings.h"
#include "base/tree.h"
#include "profile/tally.h"

enum wm_key {
	WM_KEY_COMM,
	WM_KEY_PID,
	WM_KEY_TID,
	WM_KEY_CPU,
	WM_KEY_CGROUP,
	WM_KEY_ACTIVITY,
	WM_KEY_FILE,
	WM_KEY_DSO,
	WM_KEY_SYMBOL,
	WM_KEY_SRCLINE,
	WM_KEY_COUNT,
};

/* A set of keys has this bit for each. */
#define WM_BY(key) (1U << WM_KEY_##key)
#define WM_FRAME_KEYS (WM_BY(DSO) | WM_BY(SYMBOL) | WM_BY(SRCLINE))

/* In both, what the keys leave out is zero. Equal strings have equal pointers. */
struct wm_context {
	struct wm_context_key {
		const char *comm;
		uint32_t event;
		int32_t pid;
		int32_t tid;
		int32_t cpu;
		const char *cgroup;
		const char *activity; /* an operation's name and file */
		const char *file;
	} key;
};

struct wm_label {
	struct wm_label_key {
		const char *dso;
		const char *function;
		const char *file;
		uint32_t line;
		uint16_t in_kernel; /* only with a function */
		uint16_t is_cut;    /* stands for the missing root of a cut stack */
	} key;
};

enum { WM_TREE_ROOT };

/* What a node weighs. Only a finished tree has these, so one that just names stacks stays small. */
struct wm_node {
	struct wm_weight total; /* until the tree is finished, without its children's */
	/* The heaviest first. 0 for none. */
	uint32_t first_child;
	uint32_t next_sibling;
};

/* Some of a node's self weight. */
struct wm_leaf {
	uint32_t node;
	struct wm_weight self;
};

typedef WM_VEC(struct wm_leaf) wm_leaf_vec;

struct wm_call_tree {
	unsigned keys;
	WM_TABLE(struct wm_context) contexts;
	WM_TABLE(struct wm_label) labels;
	struct wm_tree edges; /* a child of the root has its context for a label */
	WM_VEC(struct wm_node) nodes;
	uint32_t last_context; /* the next sample's is likely the same */
};

void wm_call_tree_free(struct wm_call_tree *tree);

/* Finds or adds a node. WM_NONE when memory runs out, or for a parent of WM_NONE. */
uint32_t wm_call_tree_child(struct wm_call_tree *tree, uint32_t parent, uint32_t label);
/* Adds to the self weight of a node. False when memory runs out, or for WM_NONE. */
bool wm_call_tree_weigh(struct wm_call_tree *tree, uint32_t node, struct wm_weight weight);
/* Once every node has its self weight: sums the totals and links the children. */
int wm_call_tree_finish(struct wm_call_tree *tree);
/* The same, after adding these weights. */
int wm_call_tree_finish_with(struct wm_call_tree *tree, const wm_leaf_vec *leaves);
/* Turns a finished tree over: innermost frames first, then their callers. */
int wm_call_tree_invert(struct wm_call_tree *tree);
/* Moves the nodes into a tree of their own, which has neither contexts nor labels. */
struct wm_call_tree wm_call_tree_take_nodes(struct wm_call_tree *tree);

/* Visits a subtree in depth-first order, each node on the way down and on the way back up. */
struct wm_tree_walk {
	const struct wm_call_tree *tree;
	uint32_t top;
	uint32_t node;
	size_t depth; /* below top */
	bool leaving;
	bool started;
};

bool wm_tree_walk_next(struct wm_tree_walk *walk);

/* On the way down: passes over the node's children, and its own second visit. */
static inline void wm_tree_walk_skip(struct wm_tree_walk *walk)
{
	walk->leaving = true;
}

/* Whether a node other than the root is a frame, and not the context that its stack starts from. */
static inline bool wm_node_is_frame(const struct wm_call_tree *tree, uint32_t node)
{
	return tree->edges.items[node].parent != WM_TREE_ROOT;
}

static inline uint32_t wm_node_caller(const struct wm_call_tree *tree, uint32_t node)
{
	return tree->edges.items[node].parent;
}

/* The node of its context. */
static inline uint32_t wm_node_top(const struct wm_call_tree *tree, uint32_t node)
{
	while (wm_node_is_frame(tree, node))
		node = wm_node_caller(tree, node);
	return node;
}

/* Of its label or, for a child of the root, its context. */
static inline uint32_t wm_node_label_id(const struct wm_call_tree *tree, uint32_t node)
{
	return tree->edges.items[node].label;
}

/* What a node of a finished tree weighs beyond its children, which this visits. */
static inline struct wm_weight wm_node_self(const struct wm_call_tree *tree, uint32_t node)
{
	const struct wm_node *nodes = tree->nodes.items;
	struct wm_weight self = nodes[node].total;

	for (uint32_t child = nodes[node].first_child; child; child = nodes[child].next_sibling)
		wm_weight_subtract(&self, nodes[child].total);
	return self;
}

static inline const struct wm_label_key *wm_node_label(const struct wm_call_tree *tree,
						       uint32_t node)
{
	return &tree->labels.items[wm_node_label_id(tree, node)].key;
}

static inline const struct wm_context_key *wm_node_context(const struct wm_call_tree *tree,
							   uint32_t node)
{
	return &tree->contexts.items[wm_node_label_id(tree, node)].key;
}

/* The frames of a call tree that one thread uses, numbered anew, callers first. */
#pragma once

#include "profile/call_tree.h"

/* Zero-initialised is empty. */
struct wm_subtree {
	WM_TABLE(struct wm_subtree_node {
		uint32_t key;    /* the tree's node */
		uint32_t caller; /* here; WM_NONE for an outermost frame */
	}) nodes;
	wm_u32_vec path;
	bool failed; /* for lack of memory */
};

/* A node's number, added with its callers if it is new. WM_NONE for one that is no frame. */
uint32_t wm_subtree_add(struct wm_subtree *subtree, const struct wm_call_tree *tree, uint32_t node);
void wm_subtree_free(struct wm_subtree *subtree);

/* Stacks of a call tree, as a program's author wants to read them. */
#pragma once

#include "base/text/json.h"
#include "profile/call_tree.h"

/* The part of a path that is the program's: none of the insides of the kernel or a standard
 * library. */
struct wm_path_parts {
	size_t first;  /* after the frames that start a thread */
	size_t end;    /* after the last call into a library */
	size_t kernel; /* the first frame there, or the path's length */
};

/* Replaces path with a node's frames, root first: none if the stack is not known. */
bool wm_node_path(const struct wm_call_tree *tree, uint32_t node, wm_u32_vec *path);
struct wm_path_parts wm_divide_path(const struct wm_call_tree *tree, const wm_u32_vec *path);
bool wm_is_library_frame(const struct wm_call_tree *tree, uint32_t node);
bool wm_is_unnamed_frame(const struct wm_call_tree *tree, uint32_t node);
/* Drops the native frames that lie between a language's: they are how its runtime makes a call. */
void wm_drop_runtime_frames(const struct wm_call_tree *tree, wm_u32_vec *path);
bool wm_is_library_label(const struct wm_label_key *label);

/* One short line, without its newline. It begins a little above the frame that matters, or WM_NONE.
 */
void wm_write_short_stack(const struct wm_call_tree *tree, uint32_t node, uint32_t frame,
			  bool with_kernel, struct wm_out *out);

/* All frames. Without any, each of these has a frame that says so, unless may_be_empty. */
void wm_write_stack_json(const struct wm_call_tree *tree, uint32_t node, bool may_be_empty,
			 struct wm_json *json);
void wm_write_stack_cell(const struct wm_call_tree *tree, uint32_t node, bool may_be_empty,
			 struct wm_out *out);

/* Folded stacks: "thread;root;...;leaf WEIGHT". */
#include "base/text/escape.h"
#include "formats/export.h"
#include "formats/import.h"
#include "profile/measures.h"

static void append_node(struct wm_out *line, const struct wm_tree_walk *walk)
{
	if (walk->depth == 1) {
		const char *thread = wm_node_context(walk->tree, walk->node)->comm;

		if (strcmp(thread, WM_NO_THREAD_NAME) != 0)
			wm_out_folded(line, *thread ? thread : WM_UNKNOWN_NAME);
		return;
	}

	const struct wm_label_key *label = wm_node_label(walk->tree, walk->node);

	if (line->size)
		wm_out_char(line, ';');
	wm_out_folded(line, label->function);
	if (label->in_kernel)
		wm_out_text(line, "_[k]");
}

static int write_stacks(const struct wm_call_tree *tree, uint32_t event, struct wm_out *out)
{
	WM_AUTO_OUT struct wm_out line = WM_OUT_MEMORY;
	WM_AUTO_VEC wm_u64_vec lengths = {}; /* of the line, before each depth */

	for (struct wm_tree_walk walk = { tree, WM_TREE_ROOT }; wm_tree_walk_next(&walk);) {
		struct wm_weight self = wm_node_self(tree, walk.node);

		if (walk.depth == 0)
			continue;
		if (walk.leaving) {
			wm_invariant(lengths.count);
			line.size = lengths.items[--lengths.count];
			continue;
		}
		if (walk.depth == 1 && wm_node_context(tree, walk.node)->event != event) {
			wm_tree_walk_skip(&walk);
			continue;
		}
		if (!wm_vec_push(&lengths, line.size))
			return -ENOMEM;
		append_node(&line, &walk);
		if (wm_weighs(self)) {
			wm_out_bytes(out, line.data, line.size);
			wm_out_char(out, ' ');
			wm_out_decimal(out, self.period, 0, 0);
			wm_out_char(out, '\n');
		}
	}
	return line.error;
}

int wm_export_folded(struct wm_profile *profile, struct wm_out *out, struct wm_error *err)
{
	WM_CLEANUP(wm_call_tree_free) struct wm_call_tree tree = {};
	int rc = wm_profile_summarise(profile, WM_BY(COMM) | WM_BY(SYMBOL), &tree, err);

	return rc < 0 ? rc : write_stacks(&tree, wm_profile_main_event(profile, &tree), out);
}

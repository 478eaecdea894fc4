#include "analysis/explain/names.h"

#include "profile/threads/elapsed.h"

const char *wm_cause_kind(const struct wm_cause *cause)
{
	return wm_origin_kind_name(cause->key.kind);
}

const char *wm_cause_name(const struct wm_explanation *explanation, const struct wm_cause *cause)
{
	if (wm_node_is_frame(&explanation->tree, cause->frame))
		return wm_node_label(&explanation->tree, cause->frame)->function;
	return wm_kind_has_place(cause->key.kind) ? WM_NO_STACK_NAME : NULL;
}

bool wm_finding_has(const struct wm_cause *finding, const struct wm_cause *cause)
{
	return cause->key.kind == finding->key.kind && cause->key.apart == finding->key.apart &&
	       (cause->frame == finding->frame || !wm_kind_has_place(cause->key.kind));
}

/* How many of their innermost frames two stacks name alike. */
static size_t count_alike(const struct wm_call_tree *tree, uint32_t a, uint32_t b)
{
	size_t count = 0;

	for (; wm_node_is_frame(tree, a) && wm_node_is_frame(tree, b) &&
	       strcmp(wm_node_label(tree, a)->function, wm_node_label(tree, b)->function) == 0;
	     a = wm_node_caller(tree, a), b = wm_node_caller(tree, b))
		count++;
	return count;
}

/* In a stripped file, an offset alone says nothing. */
static void write_named_caller(const struct wm_call_tree *tree, uint32_t frame, struct wm_out *out)
{
	uint32_t node = frame;

	while (wm_node_is_frame(tree, node) && wm_is_unnamed_frame(tree, node))
		node = wm_node_caller(tree, node);
	if (node != frame && wm_node_is_frame(tree, node) && !wm_is_library_frame(tree, node) &&
	    !wm_node_label(tree, node)->is_cut)
		wm_out_printf(out, "under %s", wm_node_label(tree, node)->function);
}

void wm_finding_write_callers(const struct wm_explanation *explanation,
			      const wm_cause_table *findings, const struct wm_cause *finding,
			      size_t shown, struct wm_out *out)
{
	const struct wm_call_tree *tree = &explanation->tree;
	WM_AUTO_VEC wm_u32_vec path = {};
	size_t callers = 0;

	for (size_t i = 0; i < shown; i++) {
		const struct wm_cause *other = &findings->items[i];

		if (memcmp(&other->key, &finding->key, sizeof(other->key)) != 0 &&
		    other->key.kind == finding->key.kind && other->key.apart == finding->key.apart)
			callers = WM_MAX(callers, count_alike(tree, finding->frame, other->frame));
	}
	if (!callers) {
		write_named_caller(tree, finding->frame, out);
		return;
	}
	if (!wm_node_path(&explanation->tree, finding->frame, &path)) {
		out->error = -ENOMEM;
		return;
	}
	callers = WM_MIN(callers, path.count - 1);
	for (size_t left = callers; left > 0; left--)
		wm_out_printf(out, "%s%s", left == callers ? "from " : " > ",
			      wm_node_label(tree, path.items[path.count - 1 - left])->function);
}

#include "analysis/explain/names.h"

#include "profile/threads/elapsed.h"

enum { MOST_CALLERS = 3 };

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

static bool find_callers(const struct wm_call_tree *tree, uint32_t frame, wm_u32_vec *path)
{
	if (!wm_node_path(tree, frame, path))
		return false;
	wm_drop_runtime_frames(tree, path);
	return true;
}

static const char *from_end(const struct wm_call_tree *tree, const wm_u32_vec *path, size_t back)
{
	return wm_node_label(tree, path->items[path->count - 1 - back])->function;
}

/* How many of their innermost frames two stacks name alike. */
static size_t count_alike(const struct wm_call_tree *tree, const wm_u32_vec *a, const wm_u32_vec *b)
{
	size_t count = 0;

	while (count < WM_MIN(a->count, b->count) &&
	       strcmp(from_end(tree, a, count), from_end(tree, b, count)) == 0)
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
	WM_AUTO_VEC wm_u32_vec others = {};
	size_t callers = 0;
	bool fits = find_callers(tree, finding->frame, &path);

	for (size_t i = 0; fits && i < shown; i++) {
		const struct wm_cause *other = &findings->items[i];

		if (other->key.kind != finding->key.kind || other->key.apart != finding->key.apart)
			continue;
		fits = find_callers(tree, other->frame, &others);

		/* No caller tells apart those that are alike all through. */
		size_t alike = fits ? count_alike(tree, &path, &others) : 0;

		if (alike < WM_MAX(path.count, others.count))
			callers = WM_MAX(callers, WM_MIN(alike, path.count - 1));
	}
	if (!fits)
		out->error = -ENOMEM;
	else if (!callers)
		write_named_caller(tree, finding->frame, out);
	else if (callers > MOST_CALLERS)
		wm_out_printf(out, "from %s > ... > %s", from_end(tree, &path, callers),
			      from_end(tree, &path, 1));
	else
		for (size_t left = callers; left > 0; left--)
			wm_out_printf(out, "%s%s", left == callers ? "from " : " > ",
				      from_end(tree, &path, left));
}

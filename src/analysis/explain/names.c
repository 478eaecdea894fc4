#include "analysis/explain/names.h"

#include "profile/threads/elapsed.h"

const char *wm_cause_kind(const struct wm_cause *cause)
{
	return cause->key.state == WM_STATE_RUNNING ? "cpu" : wm_state_name(cause->key.state);
}

const char *wm_cause_name(const struct wm_explanation *explanation, const struct wm_cause *cause)
{
	if (wm_node_is_frame(&explanation->tree, cause->frame))
		return wm_node_label(&explanation->tree, cause->frame)->function;
	return cause->key.state == WM_STATE_RUNNABLE ? NULL : WM_NO_STACK_NAME;
}

bool wm_finding_has(const struct wm_cause *finding, const struct wm_cause *cause)
{
	return cause->key.state == finding->key.state && cause->key.shared == finding->key.shared &&
	       (cause->frame == finding->frame || cause->key.state == WM_STATE_RUNNABLE);
}

bool wm_explanation_path(const struct wm_explanation *explanation, uint32_t node, wm_u32_vec *path)
{
	const struct wm_call_tree *tree = &explanation->tree;
	size_t depth = 0;

	for (uint32_t at = node; wm_node_is_frame(tree, at); at = wm_node_caller(tree, at))
		depth++;
	if (!wm_vec_reserve(path, depth))
		return false;
	for (path->count = depth; depth-- > 0; node = wm_node_caller(tree, node))
		path->items[depth] = node;
	return true;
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

void wm_finding_write_origin(const struct wm_explanation *explanation,
			     const struct wm_cause *finding, size_t shown, struct wm_out *out)
{
	const struct wm_call_tree *tree = &explanation->tree;
	WM_AUTO_VEC wm_u32_vec path = {};
	size_t callers = 0;

	for (size_t i = 0; i < shown; i++) {
		const struct wm_cause *other = &explanation->findings.items[i];

		if (other != finding && other->key.state == finding->key.state &&
		    other->key.shared == finding->key.shared)
			callers = WM_MAX(callers, count_alike(tree, finding->frame, other->frame));
	}
	if (!callers)
		return;
	if (!wm_explanation_path(explanation, finding->frame, &path)) {
		out->error = -ENOMEM;
		return;
	}
	callers = WM_MIN(callers, path.count - 1);
	for (size_t left = callers; left > 0; left--)
		wm_out_printf(out, "%s%s", left == callers ? "from " : " > ",
			      wm_node_label(tree, path.items[path.count - 1 - left])->function);
}

static bool is_in_libc(const struct wm_call_tree *tree, uint32_t node)
{
	static const char *const prefixes[] = { "libc.so", "libc-2.", "libpthread", "ld-musl" };
	const char *dso = wm_node_label(tree, node)->dso;

	for (size_t i = 0; dso && i < WM_COUNT(prefixes); i++)
		if (wm_starts_with(wm_base_name(dso), prefixes[i]))
			return true;
	return false;
}

struct wm_path_parts wm_explanation_divide(const struct wm_explanation *explanation,
					   const wm_u32_vec *path)
{
	const struct wm_call_tree *tree = &explanation->tree;
	const uint32_t *frames = path->items;
	struct wm_path_parts parts = {};

	while (parts.kernel < path->count && !wm_node_label(tree, frames[parts.kernel])->in_kernel)
		parts.kernel++;
	parts.end = parts.kernel;
	while (parts.end > 1 && is_in_libc(tree, frames[parts.end - 1]) &&
	       is_in_libc(tree, frames[parts.end - 2]))
		parts.end--;
	while (parts.first + 1 < parts.end &&
	       (is_in_libc(tree, frames[parts.first]) ||
		strcmp(wm_node_label(tree, frames[parts.first])->function, "_start") == 0))
		parts.first++;
	return parts;
}

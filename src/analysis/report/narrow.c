/* Cuts a report's tree down to the CPUs, depth and functions that its options name. */
#include "analysis/report/report.h"

/* One stack of the tree. */
struct path {
	uint32_t context;  /* WM_NONE once it is dropped */
	wm_u32_vec labels; /* innermost first */
	struct wm_weight weight;
};

/* False when memory runs out. */
typedef bool path_editor(struct wm_report *report, struct path *path);

static bool move_stack(struct wm_report *report, const struct wm_call_tree *old, uint32_t leaf,
		       struct path *path, path_editor *edit)
{
	struct wm_call_tree *tree = &report->tree;
	uint32_t node = leaf;

	for (path->labels.count = 0; wm_node_is_frame(old, node); node = wm_node_caller(old, node))
		if (!wm_vec_push(&path->labels, wm_node_label_id(old, node)))
			return false;
	path->context = wm_node_label_id(old, node);
	path->weight = wm_node_self(old, leaf);
	if (!edit(report, path))
		return false;
	if (path->context == WM_NONE)
		return true;
	node = wm_call_tree_child(tree, WM_TREE_ROOT, path->context);
	for (size_t i = path->labels.count; i-- > 0;)
		node = wm_call_tree_child(tree, node, path->labels.items[i]);
	return wm_call_tree_weigh(tree, node, path->weight);
}

static int rebuild(struct wm_report *report, path_editor *edit)
{
	WM_CLEANUP(wm_call_tree_free)
	struct wm_call_tree old = wm_call_tree_take_nodes(&report->tree);
	struct path path = {};
	bool fits = true;

	for (uint32_t id = WM_TREE_ROOT + 1; id < old.nodes.count && fits; id++)
		if (wm_weighs(wm_node_self(&old, id)))
			fits = move_stack(report, &old, id, &path, edit);
	wm_vec_free(&path.labels);
	return fits ? wm_call_tree_finish(&report->tree) : -ENOMEM;
}

static bool choose_cpu(struct wm_report *report, struct path *path)
{
	struct wm_context_key context = report->tree.contexts.items[path->context].key;

	if (context.cpu < 0)
		wm_warn(wm_profile_warnings(report->profile),
			"--cpu leaves out what does not note its CPU");
	if (!wm_vec_has(&report->options.cpus, (uint32_t)context.cpu)) {
		path->context = WM_NONE;
		return true;
	}
	path->context = wm_call_tree_context_of(&report->tree, context);
	return path->context != WM_NONE;
}

static bool cut_stack(struct wm_report *report, struct path *path)
{
	struct wm_call_tree *tree = &report->tree;
	const struct wm_label *cut = wm_table_put(
		&tree->labels, (&(struct wm_label_key){ .function = WM_CUT_NAME, .is_cut = true }));

	path->labels.count = report->options.max_stack;
	return cut && wm_vec_push(&path->labels, wm_table_id(&tree->labels, cut));
}

static bool narrow(struct wm_report *report, struct path *path)
{
	const struct wm_report_options *options = &report->options;

	if (options->max_stack && path->labels.count > options->max_stack &&
	    !cut_stack(report, path))
		return false;
	return !options->cpus.count || choose_cpu(report, path);
}

int wm_report_narrow_samples(struct wm_report *report)
{
	if (!(wm_sort_keys(&report->options.sort) & WM_BY(CPU)))
		report->tree.keys &= ~WM_BY(CPU);
	return report->options.cpus.count || report->options.max_stack ? rebuild(report, narrow)
								       : 0;
}

bool wm_report_chooses(const struct wm_report *report, uint32_t label)
{
	const char *function = report->tree.labels.items[label].key.function;

	wm_vec_each(chosen, &report->options.functions)
		if (function && strcmp(*chosen, function) == 0)
			return true;
	return !report->options.functions.count;
}

static bool drop_callers(struct wm_report *report, struct path *path)
{
	wm_u32_vec *labels = &path->labels;

	while (labels->count && !wm_report_chooses(report, *wm_vec_last(labels)))
		labels->count--;
	if (!labels->count)
		path->context = WM_NONE;
	return true;
}

static bool drop_callees(struct wm_report *report, struct path *path)
{
	wm_u32_vec *labels = &path->labels;
	size_t callees = 0;

	while (callees < labels->count && !wm_report_chooses(report, labels->items[callees]))
		callees++;
	if (callees == labels->count) {
		path->context = WM_NONE;
		return true;
	}
	wm_vec_erase(labels, 0, callees);

	struct wm_own_weight *own =
		wm_table_put(&report->own_weights,
			     (&(struct wm_own_weight_key){ path->context, labels->items[0] }));

	if (own && !callees)
		wm_weight_add(&own->weight, path->weight);
	return own;
}

int wm_report_focus(struct wm_report *report)
{
	if (!report->options.functions.count)
		return 0;
	return rebuild(report,
		       report->options.shape == WM_REPORT_TOP_DOWN ? drop_callers : drop_callees);
}

struct wm_weight wm_report_self_of_root(const struct wm_report *report, const struct wm_row *root)
{
	const struct wm_own_weight *own = wm_table_get(
		&report->own_weights, (&(struct wm_own_weight_key){ root->context, root->label }));

	return own ? own->weight : root->total;
}

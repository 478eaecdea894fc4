/* Lays two call trees over each other. */
#include "analysis/diff/diff.h"
#include "analysis/sums.h"

/* Stands in a label for an object that only one side has. */
static const char any_object[] = "";

#define UNNAMED "[unnamed]"

struct merger {
	struct wm_diff *diff;
	WM_TABLE(struct object {
		const char *key;
		bool occurs[WM_DIFF_SIDES];
		struct wm_build_id builds[WM_DIFF_SIDES];
	}) objects;
	bool has_ids[WM_DIFF_SIDES]; /* of builds, as folded stacks have not */
	wm_u32_vec labels;           /* the merged one, for each of the current side's */
	wm_u32_vec nodes;            /* likewise; WM_NONE for those of other events */
};

static void merger_free(struct merger *merger)
{
	wm_table_free(&merger->objects);
	wm_vec_free(&merger->labels);
	wm_vec_free(&merger->nodes);
}

static struct object *object_of(struct merger *merger, const struct wm_label_key *label)
{
	const char *name =
		wm_strings_intern(&merger->diff->strings, wm_base_name(label->dso ?: any_object));

	return name ? wm_table_put(&merger->objects, &name) : NULL;
}

static bool note_objects(struct merger *merger, const struct wm_call_tree *tree, int side)
{
	wm_vec_each(label, &tree->labels) {
		struct object *object = object_of(merger, &label->key);

		if (!object)
			return false;
		object->occurs[side] = true;
	}
	return true;
}

static bool note_builds(struct merger *merger, int side)
{
	const struct wm_dsos *dsos = &wm_profile_machine(merger->diff->sides[side].profile)->dsos;

	wm_vec_each(dso, &dsos->all) {
		struct object *object = object_of(merger, &(struct wm_label_key){ dso->key.name });
		struct wm_build_id id = wm_dsos_build_id(dsos, dso, &(bool){ false });

		if (!object)
			return false;
		if (id.size)
			object->builds[side] = id;
		merger->has_ids[side] |= id.size;
	}
	return true;
}

/* A stripped function is named FILE+0xADDRESS, which in another build is other code or none. */
static bool has_unstable_name(const struct object *object, const char *function, bool has_ids)
{
	const struct wm_build_id *builds = object->builds;

	return has_ids && !wm_build_id_equal(&builds[WM_BEFORE], &builds[WM_AFTER]) &&
	       wm_starts_with(function, object->key) &&
	       wm_starts_with(function + strlen(object->key), "+0x");
}

static bool add_function(struct wm_diff *diff, uint32_t label, const char *object)
{
	if (!wm_vec_extend_to(&diff->functions, (size_t)label + 1) ||
	    !wm_vec_extend_to(&diff->objects, (size_t)label + 1))
		return false;
	diff->functions.items[label].label = label;
	diff->functions.items[label].name = diff->tree.labels.items[label].key.function;
	/* Folded stacks know no files, so the other side's is the better name. */
	if (!diff->functions.items[label].object || strcmp(object, WM_FOLDED_OBJECT_NAME) != 0)
		diff->functions.items[label].object = diff->objects.items[label] = object;
	return true;
}

/*
 * Two builds of a program are often named apart, as are two versions of a library and the code that
 * two runs generate. So objects tell functions apart only if both sides have them.
 */
static bool merge_label(struct merger *merger, struct wm_label_key key)
{
	struct wm_diff *diff = merger->diff;
	const struct object *object = object_of(merger, &key);

	if (!object)
		return false;
	key.function = wm_strings_intern(
		&diff->strings,
		has_unstable_name(object, key.function,
				  merger->has_ids[WM_BEFORE] && merger->has_ids[WM_AFTER])
			? UNNAMED
			: key.function);
	if (!key.function)
		return false;
	key.dso = object->occurs[WM_BEFORE] && object->occurs[WM_AFTER] ? object->key : any_object;

	const struct wm_label *label = wm_table_put(&diff->tree.labels, &key);
	uint32_t id = label ? wm_table_id(&diff->tree.labels, label) : WM_NONE;

	return label && wm_vec_push(&merger->labels, id) && add_function(diff, id, object->key);
}

int wm_diff_input_shrink(struct wm_diff_input *input)
{
	for (uint32_t node = WM_TREE_ROOT + 1; node < input->tree.nodes.count; node++) {
		struct wm_leaf leaf = { node, wm_node_self(&input->tree, node) };

		if (wm_weighs(leaf.self) && !wm_vec_push(&input->leaves, leaf))
			return -ENOMEM;
	}
	wm_vec_free(&input->tree.nodes);
	return 0;
}

void wm_diff_input_free(struct wm_diff_input *input)
{
	wm_call_tree_free(&input->tree);
	wm_vec_free(&input->leaves);
}

/* Afterwards the input's leaves are nodes of the diff's tree. */
static bool merge_side(struct merger *merger, struct wm_diff_input *input)
{
	const struct wm_call_tree *tree = &input->tree;

	merger->labels.count = merger->nodes.count = 0;
	wm_vec_each(label, &tree->labels)
		if (!merge_label(merger, label->key))
			return false;
	if (!wm_vec_extend_to(&merger->nodes, tree->edges.count))
		return false;
	for (uint32_t id = WM_TREE_ROOT + 1; id < tree->edges.count; id++) {
		bool is_context = !wm_node_is_frame(tree, id);
		uint32_t parent = merger->nodes.items[wm_node_caller(tree, id)],
			 *to = &merger->nodes.items[id];

		*to = WM_NONE;
		if (is_context ? wm_node_context(tree, id)->event != input->event
			       : parent == WM_NONE)
			continue;
		*to = wm_call_tree_child(
			&merger->diff->tree, parent,
			is_context ? 0 : merger->labels.items[wm_node_label_id(tree, id)]);
		if (*to == WM_NONE)
			return false;
	}
	wm_vec_each(leaf, &input->leaves)
		leaf->node = merger->nodes.items[leaf->node];
	wm_vec_keep(leaf, &input->leaves, leaf->node != WM_NONE);
	wm_tree_free(&input->tree.edges);
	return true;
}

static bool merge_calls(struct wm_diff *diff, struct wm_diff_input inputs[WM_DIFF_SIDES])
{
	WM_CLEANUP(merger_free) struct merger merger = { diff };
	struct wm_call_tree *tree = &diff->tree;

	tree->keys = inputs[WM_AFTER].tree.keys;

	bool ok = wm_call_tree_context_of(tree, (struct wm_context_key){}) != WM_NONE &&
		  wm_call_tree_child(tree, WM_TREE_ROOT, 0) != WM_NONE;

	for (int side = 0; side < WM_DIFF_SIDES; side++)
		ok = ok && note_objects(&merger, &inputs[side].tree, side) &&
		     note_builds(&merger, side);
	for (int side = 0; side < WM_DIFF_SIDES; side++)
		ok = ok && merge_side(&merger, &inputs[side]);
	return ok;
}

static bool weigh_before(struct wm_diff *diff, const struct wm_diff_input *input)
{
	if (!wm_vec_extend_to(&diff->totals_before, diff->tree.edges.count))
		return false;

	struct wm_weight *totals = diff->totals_before.items;

	wm_vec_each(leaf, &input->leaves)
		wm_weight_add(&totals[leaf->node], leaf->self);
	for (uint32_t node = (uint32_t)diff->tree.edges.count - 1; node != WM_TREE_ROOT; node--)
		wm_weight_add(&totals[wm_node_caller(&diff->tree, node)], totals[node]);
	return true;
}

static void sum_side(struct wm_diff *diff, int side)
{
	const struct wm_call_tree *tree = &diff->tree;

	diff->sides[side].total = wm_diff_node_total(diff, side, WM_TREE_ROOT);
	for (uint32_t node = WM_TREE_ROOT + 1; node < tree->nodes.count; node++)
		if (wm_node_is_frame(tree, node) && wm_node_label(tree, node)->is_cut)
			diff->sides[side].cut_samples +=
				wm_diff_node_total(diff, side, node).samples;
}

int wm_diff_merge(struct wm_diff *diff, struct wm_diff_input inputs[WM_DIFF_SIDES])
{
	if (!merge_calls(diff, inputs) || !weigh_before(diff, &inputs[WM_BEFORE]) ||
	    wm_call_tree_finish_with(&diff->tree, &inputs[WM_AFTER].leaves) < 0)
		return -ENOMEM;
	for (int side = 0; side < WM_DIFF_SIDES; side++)
		sum_side(diff, side);
	return 0;
}

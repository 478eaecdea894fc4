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

static bool merge_side(struct merger *merger, const struct wm_call_tree *tree, uint32_t event,
		       struct wm_diff_side *side)
{
	struct wm_call_tree *merged = &merger->diff->tree;

	merger->labels.count = merger->nodes.count = 0;
	wm_vec_each(label, &tree->labels)
		if (!merge_label(merger, label->key))
			return false;
	if (!wm_vec_extend_to(&merger->nodes, tree->nodes.count))
		return false;
	for (uint32_t id = WM_TREE_ROOT + 1; id < tree->nodes.count; id++) {
		const struct wm_node *node = &tree->nodes.items[id];
		bool is_context = node->key.parent == WM_TREE_ROOT;
		uint32_t parent = merger->nodes.items[node->key.parent],
			 *to = &merger->nodes.items[id];

		*to = WM_NONE;
		if (is_context ? wm_node_context(tree, id)->event != event : parent == WM_NONE)
			continue;
		*to = wm_call_tree_child(merged, parent,
					 is_context ? 0 : merger->labels.items[node->key.label]);
		if (*to == WM_NONE || !wm_vec_extend_to(&side->nodes, (size_t)*to + 1))
			return false;
		wm_weight_add(&side->nodes.items[*to].self, node->self);
		wm_weight_add(&side->nodes.items[*to].total, node->total);
		if (is_context)
			wm_weight_add(&side->total, node->total);
		else if (wm_node_label(tree, id)->is_cut)
			side->cut_samples += node->total.samples;
	}
	return true;
}

int wm_diff_merge(struct wm_diff *diff, const struct wm_call_tree trees[WM_DIFF_SIDES],
		  const uint32_t events[WM_DIFF_SIDES])
{
	WM_CLEANUP(merger_free) struct merger merger = { diff };
	struct wm_call_tree *tree = &diff->tree;

	tree->keys = trees[WM_AFTER].keys;

	bool ok = wm_call_tree_context_of(tree, (struct wm_context_key){}) != WM_NONE &&
		  wm_call_tree_child(tree, WM_TREE_ROOT, 0) != WM_NONE;

	for (int side = 0; side < WM_DIFF_SIDES; side++)
		ok = ok && note_objects(&merger, &trees[side], side) && note_builds(&merger, side);
	for (int side = 0; side < WM_DIFF_SIDES; side++)
		ok = ok && merge_side(&merger, &trees[side], events[side], &diff->sides[side]);
	for (int side = 0; side < WM_DIFF_SIDES; side++)
		ok = ok && wm_vec_extend_to(&diff->sides[side].nodes, tree->nodes.count);
	if (!ok)
		return -ENOMEM;
	for (size_t id = 0; id < tree->nodes.count; id++)
		tree->nodes.items[id].self = diff->sides[WM_AFTER].nodes.items[id].self;
	return wm_call_tree_finish(tree);
}

/*
 * Callgrind's format, for KCachegrind and callgrind_annotate: each function's own cost by line, and
 * the cost of each of its calls. A thread's name is the function that calls its roots.
 */
#include <inttypes.h>

#include "base/text/escape.h"
#include "formats/export.h"
#include "profile/measures.h"

#define NO_FILE "???"

struct function {
	struct function_key {
		const char *dso;
		const char *name;
	} key;
	const char *file; /* readers know a function by its file too, so it has just one */
	uint32_t open;    /* how often it is on the path being walked */
};

struct cost {
	struct cost_key {
		uint32_t function;
		uint32_t line;
		uint32_t callee; /* WM_NONE for its own cost */
	} key;
	uint64_t calls;
	struct wm_weight weight;
};

/* The format numbers each kind of name apart, and spells a name only where it first occurs. */
enum name_kind { OBJECT, SOURCE, FUNCTION, NAME_KINDS };

struct exporter {
	struct wm_call_tree tree;
	WM_TABLE(struct function) functions;
	WM_TABLE(struct cost) costs;
	wm_u32_vec function_of; /* by node */
	struct wm_weight total;
	struct wm_strings names[NAME_KINDS];
	struct wm_out *out;
};

static void exporter_free(struct exporter *exporter)
{
	wm_call_tree_free(&exporter->tree);
	wm_table_free(&exporter->functions);
	wm_table_free(&exporter->costs);
	wm_vec_free(&exporter->function_of);
	for (size_t i = 0; i < NAME_KINDS; i++)
		wm_strings_free(&exporter->names[i]);
}

static struct wm_label_key label_of(const struct wm_call_tree *tree, uint32_t node)
{
	if (wm_node_is_frame(tree, node))
		return *wm_node_label(tree, node);
	return (struct wm_label_key){ "[thread]", wm_node_context(tree, node)->comm, "[thread]" };
}

static bool find_functions(struct exporter *exporter)
{
	if (!wm_vec_extend_to(&exporter->function_of, exporter->tree.nodes.count))
		return false;
	for (uint32_t node = WM_TREE_ROOT + 1; node < exporter->tree.nodes.count; node++) {
		struct wm_label_key label = label_of(&exporter->tree, node);
		struct function_key key = { label.dso, label.function };
		struct function *function = wm_table_put(&exporter->functions, &key);

		if (!function)
			return false;
		function->file = function->file ?: label.file;
		exporter->function_of.items[node] = wm_table_id(&exporter->functions, function);
	}
	return true;
}

static struct cost *cost_at(struct exporter *exporter, uint32_t node, uint32_t callee)
{
	struct wm_label_key label = label_of(&exporter->tree, node);
	struct cost_key key = { exporter->function_of.items[node], label.line, callee };

	if (label.file != exporter->functions.items[key.function].file)
		key.line = 0;
	return wm_table_put(&exporter->costs, &key);
}

/* Readers add up the calls of a function for its total, so only the outermost may cost anything. */
static bool add_node(struct exporter *exporter, uint32_t id)
{
	const struct wm_node *node = &exporter->tree.nodes.items[id];
	struct wm_weight self = wm_node_self(&exporter->tree, id);
	uint32_t caller = wm_node_caller(&exporter->tree, id);
	uint32_t function = exporter->function_of.items[id];
	bool is_outermost = exporter->functions.items[function].open++ == 0;
	struct cost *cost;

	if (wm_weighs(self)) {
		if (!(cost = cost_at(exporter, id, WM_NONE)))
			return false;
		wm_weight_add(&cost->weight, self);
		wm_weight_add(&exporter->total, self);
	}
	if (caller == WM_TREE_ROOT)
		return true;
	cost = cost_at(exporter, caller, function);
	if (!cost)
		return false;
	cost->calls += node->total.samples;
	if (is_outermost)
		wm_weight_add(&cost->weight, node->total);
	return true;
}

static bool sum_costs(struct exporter *exporter, uint32_t event)
{
	const struct wm_call_tree *tree = &exporter->tree;

	for (struct wm_tree_walk walk = { tree, WM_TREE_ROOT }; wm_tree_walk_next(&walk);) {
		if (walk.depth == 0)
			continue;
		if (walk.leaving)
			exporter->functions.items[exporter->function_of.items[walk.node]].open--;
		else if (walk.depth == 1 && wm_node_context(tree, walk.node)->event != event)
			wm_tree_walk_skip(&walk);
		else if (!add_node(exporter, walk.node))
			return false;
	}
	return true;
}

static void write_name(struct exporter *exporter, const char *key, enum name_kind kind,
		       const char *name)
{
	size_t known = exporter->names[kind].all.count;
	uint32_t id = wm_strings_id(&exporter->names[kind], name, strlen(name));

	if (id == WM_NONE)
		exporter->out->error = -ENOMEM;
	wm_out_printf(exporter->out, "%s=(%u)", key, id + 1);
	if (id == known) {
		wm_out_char(exporter->out, ' ');
		wm_out_plain(exporter->out, *name ? name : WM_UNKNOWN_NAME);
	}
	wm_out_char(exporter->out, '\n');
}

static void write_function(struct exporter *exporter, uint32_t id, bool is_callee)
{
	const struct function *function = &exporter->functions.items[id];

	write_name(exporter, is_callee ? "cob" : "ob", OBJECT, function->key.dso ?: NO_FILE);
	write_name(exporter, is_callee ? "cfi" : "fl", SOURCE, function->file ?: NO_FILE);
	write_name(exporter, is_callee ? "cfn" : "fn", FUNCTION, function->key.name);
}

static int by_place(const void *left, const void *right)
{
	const struct cost_key *a = left, *b = right;

	if (a->function != b->function)
		return WM_COMPARE(a->function, b->function);
	return WM_COMPARE(a->line, b->line) ?: WM_COMPARE(a->callee, b->callee);
}

static void write_costs(struct exporter *exporter)
{
	struct wm_out *out = exporter->out;

	wm_vec_sort(&exporter->costs, by_place);
	wm_vec_each(cost, &exporter->costs) {
		if (cost == exporter->costs.items || cost[-1].key.function != cost->key.function) {
			wm_out_char(out, '\n');
			write_function(exporter, cost->key.function, false);
		}
		if (cost->key.callee != WM_NONE) {
			write_function(exporter, cost->key.callee, true);
			wm_out_printf(out, "calls=%" PRIu64 " 0\n", cost->calls);
		}
		wm_out_printf(out, "%u %" PRIu64 " %" PRIu64 "\n", cost->key.line,
			      cost->weight.period, cost->weight.samples);
	}
}

static void write_header(const struct exporter *exporter, const struct wm_profile *profile,
			 const struct wm_event *event)
{
	const char *unit =
		event ? wm_export_unit(event, "Nanoseconds", "Bytes", "Events") : "Events";
	struct wm_out *out = exporter->out;

	wm_out_text(out, "# callgrind format\nversion: 1\ncreator: waymark " WM_VERSION "\ncmd: ");
	wm_out_plain(out, wm_reader_name(wm_profile_reader(profile)));
	wm_out_text(out, "\ndesc: Event: ");
	wm_out_plain(out, event ? event->name : "none");
	wm_out_printf(out,
		      "\npositions: line\nevents: %s Samples\nsummary: %" PRIu64 " %" PRIu64 "\n",
		      unit, exporter->total.period, exporter->total.samples);
}

int wm_export_callgrind(struct wm_profile *profile, struct wm_out *out, struct wm_error *err)
{
	WM_CLEANUP(exporter_free) struct exporter exporter = { .out = out };
	int rc = wm_profile_summarise(profile,
				      WM_BY(COMM) | WM_BY(DSO) | WM_BY(SYMBOL) | WM_BY(SRCLINE),
				      &exporter.tree, err);

	if (rc < 0)
		return rc;

	uint32_t event = wm_profile_main_event(profile, &exporter.tree);

	if (!find_functions(&exporter) || !sum_costs(&exporter, event))
		return -ENOMEM;
	write_header(&exporter, profile,
		     event == WM_NONE ? NULL : &wm_profile_header(profile)->events.items[event]);
	write_costs(&exporter);
	return 0;
}

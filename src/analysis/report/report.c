#include "analysis/report/report.h"

#include "analysis/sums.h"
#include "base/text/units.h"
#include "profile/measures.h"

void wm_report_free(struct wm_report *report)
{
	wm_vec_each(event, &report->events)
		wm_vec_free(&event->rows);
	wm_vec_free(&report->events);
	wm_call_tree_free(&report->tree);
	wm_tally_free(&report->tally);
	wm_table_free(&report->own_weights);
}

static struct wm_event_report *event_of(struct wm_report *report, uint32_t context_node)
{
	return &report->events.items[wm_node_context(&report->tree, context_node)->event];
}

static int list_events(struct wm_report *report)
{
	const struct wm_profile *profile = report->profile;
	const struct wm_node *nodes = report->tree.nodes.items;

	if (!wm_vec_extend_to(&report->events, wm_profile_header(profile)->events.count))
		return -ENOMEM;
	for (uint32_t context = nodes[WM_TREE_ROOT].first_child; context;
	     context = nodes[context].next_sibling) {
		struct wm_event_report *event = event_of(report, context);

		wm_weight_add(&event->total, nodes[context].total);
		for (uint32_t root = nodes[context].first_child; root;
		     root = nodes[root].next_sibling)
			if (wm_node_label(&report->tree, root)->is_cut)
				event->cut_samples += nodes[root].total.samples;
	}
	for (size_t i = 0; i < report->events.count; i++) {
		const struct wm_event *event = &wm_profile_header(profile)->events.items[i];

		if (wm_weighs(report->events.items[i].total) ||
		    i == wm_profile_measured_event(profile) ||
		    (wm_profile_measured_event(profile) == WM_NONE &&
		     !wm_event_is_auxiliary(event) &&
		     wm_profile_whole_event(profile, (uint32_t)i) == i &&
		     wm_filter_takes_event(wm_profile_filter(profile), event->name)))
			report->events.items[i].event = event;
	}
	return 0;
}

static bool is_heavy_enough(const struct wm_report *report, const struct wm_event_report *event,
			    struct wm_weight total)
{
	return wm_percent(total.period, event->total.period) >= report->options.least_percent;
}

/* A label's row in the context being flattened, and how often the label is on the current path. */
struct label_state {
	uint32_t context_node;
	uint32_t row;
	uint32_t open;
};

static int flatten_context(struct wm_report *report, uint32_t context, struct label_state *states)
{
	const struct wm_call_tree *tree = &report->tree;
	struct wm_event_report *event = event_of(report, context);

	for (struct wm_tree_walk walk = { tree, context }; wm_tree_walk_next(&walk);) {
		if (walk.node == context || wm_node_label(tree, walk.node)->is_cut)
			continue;

		uint32_t label = wm_node_label_id(tree, walk.node);
		struct label_state *state = &states[label];

		if (walk.leaving) {
			state->open--;
			continue;
		}
		if (state->context_node != context) {
			*state = (struct label_state){ context, (uint32_t)event->rows.count };
			if (!wm_vec_push(&event->rows,
					 (struct wm_row){ wm_node_label_id(tree, context), label }))
				return -ENOMEM;
		}
		wm_weight_add(&event->rows.items[state->row].self, wm_node_self(tree, walk.node));
		if (state->open++ == 0)
			wm_weight_add(&event->rows.items[state->row].total,
				      tree->nodes.items[walk.node].total);
	}
	return 0;
}

static int heaviest_first(const void *left, const void *right, void *by_total)
{
	const struct wm_row *a = left, *b = right;
	int self = WM_COMPARE(b->self.period, a->self.period),
	    total = WM_COMPARE(b->total.period, a->total.period);

	if (self || total)
		return (*(bool *)by_total && total) || !self ? total : self;
	return a->context != b->context ? WM_COMPARE(a->context, b->context)
					: WM_COMPARE(a->label, b->label);
}

static bool is_hidden(const struct wm_report *report, uint32_t label)
{
	const char *function = report->tree.labels.items[label].key.function;

	return !wm_report_chooses(report, label) || (report->options.hides_unknown && function &&
						     strcmp(function, WM_UNKNOWN_NAME) == 0);
}

static void keep_heavy_rows(struct wm_report *report, struct wm_event_report *event)
{
	wm_vec_keep(row, &event->rows,
		    is_heavy_enough(report, event, row->total) && !is_hidden(report, row->label));
	wm_vec_sort_with(&event->rows, heaviest_first, &report->options.by_total);
}

static int add_flat_rows(struct wm_report *report)
{
	const struct wm_node *nodes = report->tree.nodes.items;
	WM_AUTO_FREE struct label_state *states =
		calloc(report->tree.labels.count + 1, sizeof(*states));

	if (!states)
		return -ENOMEM;
	for (uint32_t context = nodes[WM_TREE_ROOT].first_child; context;
	     context = nodes[context].next_sibling)
		if (flatten_context(report, context, states) < 0)
			return -ENOMEM;
	wm_vec_each(event, &report->events)
		keep_heavy_rows(report, event);
	return 0;
}

static int add_tree_rows(struct wm_report *report)
{
	const struct wm_call_tree *tree = &report->tree;
	bool headed = wm_sort_keys(&report->options.sort) & ~WM_FRAME_KEYS;
	uint32_t context = 0;

	for (struct wm_tree_walk walk = { tree, WM_TREE_ROOT }; wm_tree_walk_next(&walk);) {
		const struct wm_node *node = &tree->nodes.items[walk.node];

		if (walk.leaving || walk.depth == 0)
			continue;
		if (walk.depth == 1)
			context = walk.node;

		struct wm_event_report *event = event_of(report, context);
		struct wm_row row = {
			.context = wm_node_label_id(tree, context),
			.label = walk.depth == 1 ? WM_NONE : wm_node_label_id(tree, walk.node),
			.depth = (uint32_t)walk.depth - (headed ? 1 : 2),
			.is_last = !node->next_sibling ||
				   !is_heavy_enough(report, event,
						    tree->nodes.items[node->next_sibling].total),
			.self = wm_node_self(tree, walk.node),
			.total = node->total,
		};

		/* Bottom up, each sample's own time is at the top, not where its stack ends. */
		if (report->options.shape == WM_REPORT_BOTTOM_UP)
			row.self = walk.depth == 2 ? wm_report_self_of_root(report, &row)
						   : (struct wm_weight){};
		if (!is_heavy_enough(report, event, node->total))
			wm_tree_walk_skip(&walk);
		else if ((headed || walk.depth > 1) && !wm_vec_push(&event->rows, row))
			return -ENOMEM;
	}
	return 0;
}

static int summarise(struct wm_profile *profile, struct wm_report *report, struct wm_error *err)
{
	const struct wm_report_options *options = &report->options;
	unsigned made_up = wm_holds_sums(profile) ? WM_BY(PID) | WM_BY(TID) : 0;
	unsigned keys =
		(wm_sort_keys(&options->sort) & ~made_up) | (options->cpus.count ? WM_BY(CPU) : 0);

	if (!options->keeps_tally || wm_profile_measure(profile) != WM_MEASURE_CPU)
		return wm_profile_summarise(profile, keys, &report->tree, err);
	report->tree.keys = keys;
	return wm_profile_tally(profile, &report->tree, &report->tally, err)
		       ?: wm_call_tree_fill(&report->tree, profile, &report->tally);
}

int wm_report_build(struct wm_profile *profile, const struct wm_report_options *options,
		    struct wm_report *report, struct wm_error *err)
{
	*report = (struct wm_report){ .options = *options, .profile = profile };

	int rc = summarise(profile, report, err) ?: wm_report_narrow_samples(report) ?: list_events(report);

	if (rc == 0 && options->shape != WM_REPORT_FLAT)
		rc = wm_report_focus(report);
	if (rc == 0 && options->shape == WM_REPORT_BOTTOM_UP)
		rc = wm_call_tree_invert(&report->tree);
	if (rc == 0)
		rc = options->shape == WM_REPORT_FLAT ? add_flat_rows(report)
						      : add_tree_rows(report);
	wm_vec_each(event, &report->events) {
		if (options->row_limit && event->rows.count > options->row_limit) {
			event->rows_left_out = event->rows.count - options->row_limit;
			event->rows.count = options->row_limit;
		}
	}
	return rc;
}

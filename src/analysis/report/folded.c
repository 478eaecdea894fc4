/* A report's tree as perf report -g folded has it: a line for each stack, the heaviest first. */
#include <inttypes.h>

#include "analysis/report/report.h"
#include "base/text/escape.h"
#include "base/text/units.h"

struct folder {
	const struct wm_report *report;
	const struct wm_event_report *event;
	WM_VEC(struct leaf {
		uint32_t node;
		struct wm_weight self;
	}) leaves;
	wm_u32_vec labels;
	struct wm_out line;
	struct wm_out scratch;
};

static void folder_free(struct folder *folder)
{
	wm_vec_free(&folder->leaves);
	wm_vec_free(&folder->labels);
	wm_out_free(&folder->line);
	wm_out_free(&folder->scratch);
}

/* Scripts tell these lines from stacks by the space that they begin with. */
static void write_context(struct folder *folder, uint32_t node, struct wm_out *out)
{
	const struct wm_report *report = folder->report;
	const struct wm_sort *sort = &report->options.sort;
	const struct wm_node *context = &report->tree.nodes.items[node];
	struct wm_row row = { wm_node_label_id(&report->tree, node), WM_NONE };

	wm_out_printf(out, " %7.2f%%  %8" PRIu64,
		      wm_percent(context->total.period, folder->event->total.period),
		      context->total.samples);
	for (size_t i = 0; i < sort->count; i++) {
		struct wm_key_value value = wm_report_value(report, &row, sort->keys[i], NULL);

		if (wm_key_is_of_frames(sort->keys[i]))
			continue;
		wm_out_text(out, "  ");
		if (value.present && !value.text)
			wm_out_printf(out, "%" PRId64, value.number);
		else
			wm_out_plain(out, value.present ? value.text : WM_UNKNOWN_NAME);
	}
	wm_out_char(out, '\n');
}

static const char *frame_text(struct folder *folder, uint32_t label)
{
	unsigned keys = folder->report->tree.keys;
	enum wm_key key = keys & WM_BY(SRCLINE)  ? WM_KEY_SRCLINE
			  : keys & WM_BY(SYMBOL) ? WM_KEY_SYMBOL
						 : WM_KEY_DSO;

	return wm_report_value(folder->report, &(struct wm_row){ 0, label }, key, &folder->scratch)
			       .text
		       ?: WM_UNKNOWN_NAME;
}

static bool write_stack(struct folder *folder, uint32_t node, struct wm_out *out)
{
	const struct wm_call_tree *tree = &folder->report->tree;
	struct wm_weight weight = wm_node_self(tree, node);
	enum wm_fold fold = folder->report->options.fold;

	folder->labels.count = folder->line.size = 0;
	for (; wm_node_is_frame(tree, node); node = wm_node_caller(tree, node))
		if (!wm_vec_push(&folder->labels, wm_node_label_id(tree, node)))
			return false;
	for (size_t i = folder->labels.count; i-- > 0;) {
		wm_out_folded(&folder->line, frame_text(folder, folder->labels.items[i]));
		wm_out_text(&folder->line, i ? ";" : "");
	}
	if (fold == WM_FOLD_PERCENT)
		wm_out_printf(out, "%.2f%%",
			      wm_percent(weight.period, folder->event->total.period));
	else
		wm_out_decimal(out, fold == WM_FOLD_PERIOD ? weight.period : weight.samples, 0, 0);
	wm_out_printf(out, " %s\n",
		      folder->line.size ? wm_out_string(&folder->line) : WM_UNKNOWN_NAME);
	return !folder->line.error && !folder->scratch.error;
}

static int heavier_first(const void *left, const void *right)
{
	const struct leaf *a = left, *b = right;

	return WM_COMPARE(b->self.period, a->self.period) ?: WM_COMPARE(a->node, b->node);
}

static bool write_stacks(struct folder *folder, uint32_t context, struct wm_out *out)
{
	const struct wm_report *report = folder->report;
	const struct wm_report_options *options = &report->options;
	bool fits = true;

	folder->leaves.count = 0;
	for (struct wm_tree_walk walk = { &report->tree, context };
	     fits && wm_tree_walk_next(&walk);) {
		struct wm_weight self = wm_node_self(&report->tree, walk.node);

		if (!walk.leaving && wm_weighs(self) &&
		    (self.samples || options->fold != WM_FOLD_SAMPLES) &&
		    wm_percent(self.period, folder->event->total.period) >= options->least_percent)
			fits = wm_vec_push(&folder->leaves, (struct leaf){ walk.node, self });
	}
	wm_vec_sort(&folder->leaves, heavier_first);
	if (options->row_limit)
		folder->leaves.count = WM_MIN(folder->leaves.count, options->row_limit);
	if (folder->leaves.count && wm_sort_keys(&options->sort) & ~WM_FRAME_KEYS)
		write_context(folder, context, out);
	wm_vec_each(leaf, &folder->leaves)
		fits = fits && write_stack(folder, leaf->node, out);
	return fits;
}

static void write_as_comment(struct wm_out *text, struct wm_out *out)
{
	for (const char *line = wm_out_string(text); *line;) {
		size_t length = strcspn(line, "\n");

		wm_out_printf(out, "# %.*s\n", (int)length, line);
		line += length + (line[length] == '\n');
	}
}

void wm_report_write_folded(const struct wm_report *report, struct wm_out *out)
{
	WM_CLEANUP(folder_free)
	struct folder folder = { report, .line = WM_OUT_MEMORY, .scratch = WM_OUT_MEMORY };
	const struct wm_node *nodes = report->tree.nodes.items;

	wm_vec_each(event, &report->events) {
		if (!event->event)
			continue;
		folder.event = event;
		folder.line.size = 0;
		if (!report->options.bare)
			wm_report_write_heading(report, event, &folder.line);
		write_as_comment(&folder.line, out);
		for (uint32_t context = nodes[WM_TREE_ROOT].first_child; context;
		     context = nodes[context].next_sibling)
			if (wm_node_context(&report->tree, context)->event ==
				    wm_table_id(&report->events, event) &&
			    !write_stacks(&folder, context, out))
				out->error = -ENOMEM;
	}
}

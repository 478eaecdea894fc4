#include "analysis/diff/diff.h"

#include <math.h>

#include "analysis/explain/frames.h"
#include "analysis/sums.h"
#include "base/text/units.h"
#include "profile/measures.h"
#include "profile/threads/elapsed.h"
#include "profile/threads/follow.h"

/* With fewer samples than this in all, no change can pass its margin, so there is no risk. */
enum { FEWEST_THAT_COUNT = 5 };

/* The part of a change in spans that waiting for a CPU must be able to explain, for a warning. */
#define LOAD_SHARE 0.25

void wm_diff_free(struct wm_diff *diff)
{
	for (int side = 0; side < WM_DIFF_SIDES; side++)
		wm_vec_free(&diff->sides[side].pools);
	wm_vec_free(&diff->totals_before);
	wm_vec_free(&diff->objects);
	wm_vec_free(&diff->functions);
	wm_vec_free(&diff->spans);
	wm_call_tree_free(&diff->tree);
	wm_strings_free(&diff->strings);
}

struct wm_weight wm_diff_node_self(const struct wm_diff *diff, int side, uint32_t node)
{
	const struct wm_node *nodes = diff->tree.nodes.items;
	struct wm_weight self = wm_diff_node_total(diff, side, node);

	for (uint32_t child = nodes[node].first_child; child; child = nodes[child].next_sibling)
		wm_weight_subtract(&self, wm_diff_node_total(diff, side, child));
	return self;
}

struct wm_change wm_diff_weigh(const struct wm_diff *diff, struct wm_weight before,
			       struct wm_weight after)
{
	uint64_t weights[WM_DIFF_SIDES] = { before.period, after.period };

	return (struct wm_change){ { (double)before.period, (double)after.period },
				   diff->deviations *
					   wm_sampling_deviation(weights, diff->periods) };
}

struct wm_change wm_diff_total(const struct wm_diff *diff)
{
	uint64_t weights[WM_DIFF_SIDES] = { diff->sides[WM_BEFORE].total.period,
					    diff->sides[WM_AFTER].total.period };

	/* There is one total, however many functions there are. */
	return (struct wm_change){ { (double)weights[WM_BEFORE], (double)weights[WM_AFTER] },
				   wm_deviations_for(1) *
					   wm_sampling_deviation(weights, diff->periods) };
}

struct wm_change wm_diff_function(const struct wm_diff *diff,
				  const struct wm_function_change *function)
{
	const struct wm_weight *weights = diff->by_total ? function->total : function->self;

	return wm_diff_weigh(diff, weights[WM_BEFORE], weights[WM_AFTER]);
}

static const char *name_of(const struct wm_diff_side *side)
{
	return wm_reader_name(wm_profile_reader(side->profile));
}

/* Folded stacks are taken for time if their weights are multiples of a clock's period. */
static bool may_be_time(const struct wm_attr *attr)
{
	return wm_attr_is_clock(attr) || (wm_attr_is_folded(attr) && attr->sample_period > 1);
}

static bool have_one_unit(const struct wm_event *a, const struct wm_event *b)
{
	if (strcmp(a->name, WM_FRACTIONS_EVENT_NAME) == 0 ||
	    strcmp(b->name, WM_FRACTIONS_EVENT_NAME) == 0)
		return strcmp(a->name, b->name) == 0;
	if (may_be_time(&a->attr) || may_be_time(&b->attr))
		return may_be_time(&a->attr) && may_be_time(&b->attr);

	size_t length = strcspn(a->name, ":");
	bool is_generic = a->attr.type == WM_TYPE_HARDWARE || a->attr.type == WM_TYPE_SOFTWARE;

	return strcmp(a->name, b->name) == 0 ||
	       (is_generic && strncmp(a->name, b->name, length) == 0 &&
		length == strcspn(b->name, ":"));
}

static void warn_of_side(const struct wm_diff_side *side)
{
	const struct wm_profile *profile = side->profile;
	uint64_t lost = wm_reader_totals(wm_profile_reader(profile))->lost;

	if (lost)
		wm_warn(wm_profile_warnings(profile),
			"%s lost %s records, so its figures may be too low", name_of(side),
			wm_count_text(lost).text);
	if (side->event && wm_attr_is_folded(&side->event->attr))
		wm_warn(wm_profile_warnings(profile),
			"%s is folded stacks: the errors take a weight of %s for one sample",
			name_of(side), wm_count_text(side->event->attr.sample_period).text);
}

static int check_sides(const struct wm_diff *diff, struct wm_error *err)
{
	const struct wm_diff_side *before = &diff->sides[WM_BEFORE],
				  *after = &diff->sides[WM_AFTER];

	for (int side = 0; side < WM_DIFF_SIDES; side++)
		if (!diff->sides[side].event && (!diff->spans.count || diff->sides[!side].event))
			return wm_fail(err, ENODATA, "%s: there are no samples%s",
				       name_of(&diff->sides[side]),
				       wm_profile_is_filtered(diff->sides[side].profile)
					       ? " that pass the filters"
					       : "");
	if (!before->event || !after->event)
		return 0;
	if (!have_one_unit(before->event, after->event))
		return wm_fail(
			err, EINVAL, "the weights of %s (%s) and %s (%s) are not in the same unit",
			name_of(before), before->event->name, name_of(after), after->event->name);
	if (!wm_attr_is_folded(&before->event->attr) && !wm_attr_is_folded(&after->event->attr) &&
	    (before->event->attr.flags ^ after->event->attr.flags) & WM_ATTR_EXCLUDE_KERNEL)
		wm_warn(wm_profile_warnings(before->profile),
			"only one of the two recordings has samples from the kernel");
	return 0;
}

/* Where weights vary, the heavy samples make the error: so each counts by its own weight. */
struct weight_sums {
	double plain;
	double squared;
};

static int add_runnable(void *context, uint32_t life, const struct wm_stretch *stretch)
{
	struct wm_diff_side *side = context;

	(void)life;
	if (stretch->state == WM_STATE_RUNNABLE)
		side->runnable += stretch->end - stretch->begin;
	return 0;
}

/* A wait is measured, but varies from run to run. It gets the error that sampling it would have. */
static double period_of_measure(const struct wm_profile *profile, const struct wm_call_tree *tree)
{
	double deviation = wm_profile_heap_estimate(profile)->margin / 2;
	uint32_t clock = wm_profile_cpu_event(profile);

	if (wm_measures_heap(wm_profile_measure(profile)))
		return tree->nodes.count
			       ? deviation * deviation /
					 fmax((double)tree->nodes.items[WM_TREE_ROOT].total.period,
					      1)
			       : 0;
	if (clock == WM_NONE)
		return WM_MS;

	const struct wm_attr *attr = &wm_profile_header(profile)->events.items[clock].attr;

	return attr->flags & WM_ATTR_FREQ ? (double)WM_SECOND / (double)attr->sample_freq
					  : (double)attr->sample_period;
}

static int read_measure(struct wm_diff *diff, int side, struct wm_diff_input *input,
			struct wm_error *err)
{
	struct wm_profile *profile = diff->sides[side].profile;
	struct wm_call_tree *tree = &input->tree;
	int rc = wm_profile_summarise(profile, WM_BY(DSO) | WM_BY(SYMBOL), tree, err);

	if (rc < 0)
		return rc;
	input->event = wm_profile_measured_event(profile);
	diff->sides[side].event = &wm_profile_header(profile)->events.items[input->event];
	diff->periods[side] = period_of_measure(profile, tree);
	return wm_diff_input_shrink(input);
}

/* What made-up times, as of folded stacks, would give is no duration. */
static uint64_t elapsed_in(const struct wm_profile *profile)
{
	const struct wm_header *header = wm_profile_header(profile);
	uint64_t begin = WM_MAX(wm_profile_start_time(profile), wm_profile_window_start(profile));
	uint64_t end = WM_MIN(WM_MAX(header->end_time, wm_profile_states(profile)->last_time),
			      wm_profile_window_end(profile));

	return begin && end > begin && !wm_holds_sums(profile) ? end - begin : 0;
}

static int read_side(struct wm_diff *diff, int side, struct wm_diff_input *input,
		     struct wm_error *err)
{
	struct wm_profile *profile = diff->sides[side].profile;
	struct wm_call_tree *tree = &input->tree;
	WM_CLEANUP(wm_tally_free) struct wm_tally tally = {};
	WM_AUTO_VEC WM_VEC(struct weight_sums) sums = {};
	const struct wm_item *item;
	int rc;

	tree->keys = WM_BY(DSO) | WM_BY(SYMBOL);
	wm_profile_follow_states(profile, add_runnable, &diff->sides[side]);
	while ((rc = wm_profile_next(profile, &item, err)) > 0) {
		struct wm_weight weight = wm_profile_weight(profile, item);
		uint32_t context = wm_call_tree_context(tree, item);
		double period = (double)weight.period;

		if (context == WM_NONE || !wm_tally_add(&tally, context, item->stack, weight) ||
		    !wm_vec_extend_to(&sums, (size_t)item->event + 1))
			return -ENOMEM;
		sums.items[item->event].plain += period;
		sums.items[item->event].squared +=
			period * period / fmax((double)weight.samples, 1);
	}
	if (rc < 0)
		return rc;

	uint32_t event = input->event = wm_profile_main_event(profile, tree);

	if (event < sums.count) {
		diff->sides[side].event = &wm_profile_header(profile)->events.items[event];
		diff->periods[side] = sums.items[event].squared / fmax(sums.items[event].plain, 1);
	}
	return wm_call_tree_find_leaves(tree, profile, &tally, &input->leaves);
}

/*
 * Waits and allocations all end in the same few functions. Their self weight goes to the call into
 * the library. path is scratch space.
 */
static uint32_t owner_of_self(const struct wm_diff *diff, uint32_t node, wm_u32_vec *path)
{
	const char *leaf = wm_node_label(&diff->tree, node)->function;
	bool is_marked = strcmp(leaf, WM_BLOCKED_NAME) == 0;

	if (wm_diff_measure(diff) == WM_MEASURE_CPU ||
	    (wm_diff_measure(diff) == WM_MEASURE_WALL && !is_marked) ||
	    strcmp(leaf, WM_RUNNABLE_NAME) == 0)
		return node;
	if (!wm_node_path(&diff->tree, is_marked ? wm_node_caller(&diff->tree, node) : node, path))
		return WM_NONE;

	size_t end = wm_divide_path(&diff->tree, path).end;

	return end && !wm_node_label(&diff->tree, path->items[end - 1])->is_cut
		       ? path->items[end - 1]
		       : node;
}

static void add_self(struct wm_diff *diff, uint32_t node, uint32_t owner)
{
	const struct wm_call_tree *tree = &diff->tree;
	struct wm_function_change *function = &diff->functions.items[wm_node_label_id(tree, owner)];
	uint64_t before = wm_diff_node_total(diff, WM_BEFORE, owner).period,
		 after = wm_diff_node_total(diff, WM_AFTER, owner).period;
	uint64_t change = WM_MAX(before, after) - WM_MIN(before, after);
	uint32_t caller = wm_node_caller(tree, owner);

	for (int side = 0; side < WM_DIFF_SIDES; side++)
		wm_weight_add(&function->self[side], wm_diff_node_self(diff, side, node));
	if (wm_diff_measure(diff) && change >= function->change_in_caller &&
	    wm_node_is_frame(tree, caller) && wm_is_library_frame(tree, owner)) {
		function->caller = wm_node_label(tree, caller)->function;
		function->change_in_caller = change;
	}
}

/* A sample counts once in a function's total, however often that recurs in it. */
static int sum_functions(struct wm_diff *diff)
{
	WM_AUTO_FREE uint32_t *open = calloc(diff->functions.count + 1, sizeof(*open));
	WM_AUTO_VEC wm_u32_vec path = {};

	if (!open)
		return -ENOMEM;
	for (struct wm_tree_walk walk = { &diff->tree, WM_TREE_ROOT }; wm_tree_walk_next(&walk);) {
		if (walk.depth < 2 || wm_node_label(&diff->tree, walk.node)->is_cut)
			continue;

		uint32_t label = wm_node_label_id(&diff->tree, walk.node);
		struct wm_function_change *function = &diff->functions.items[label];

		open[label] += walk.leaving ? -1 : 1;
		if (walk.leaving)
			continue;
		for (int side = 0; side < WM_DIFF_SIDES && open[label] == 1; side++)
			wm_weight_add(&function->total[side],
				      wm_diff_node_total(diff, side, walk.node));
		if (!wm_weighs(wm_diff_node_self(diff, WM_BEFORE, walk.node)) &&
		    !wm_weighs(wm_diff_node_self(diff, WM_AFTER, walk.node)))
			continue;

		uint32_t owner = owner_of_self(diff, walk.node, &path);

		if (owner == WM_NONE)
			return -ENOMEM;
		add_self(diff, walk.node, owner);
	}
	return 0;
}

/* Returns how many of them have enough samples to be judged. */
static size_t keep_sampled_functions(struct wm_diff *diff)
{
	size_t kept = 0, judged = 0;

	wm_vec_each(function, &diff->functions) {
		const struct wm_weight *weights = diff->by_total ? function->total : function->self;

		judged +=
			weights[WM_BEFORE].samples + weights[WM_AFTER].samples >= FEWEST_THAT_COUNT;
		if (wm_weighs(weights[WM_BEFORE]) || wm_weighs(weights[WM_AFTER]))
			diff->functions.items[kept++] = *function;
	}
	diff->functions.count = kept;
	return judged;
}

static int compare_changes(struct wm_change a, struct wm_change b)
{
	return WM_COMPARE(wm_change_is_real(&b), wm_change_is_real(&a))
		       ?: WM_COMPARE(fabs(wm_change_amount(&b)), fabs(wm_change_amount(&a)))
				  ?: WM_COMPARE(b.values[WM_AFTER], a.values[WM_AFTER]);
}

static int compare_functions(const void *left, const void *right, void *diff)
{
	const struct wm_function_change *a = left, *b = right;

	return compare_changes(wm_diff_function(diff, a), wm_diff_function(diff, b))
		       ?: strcmp(a->name, b->name);
}

static int compare_spans(const void *left, const void *right)
{
	const struct wm_span_change *a = left, *b = right;

	return compare_changes(a->mean, b->mean) ?: strcmp(a->name, b->name);
}

/* Spans take longer on a busy machine, whatever the program does. */
static void warn_of_load(const struct wm_diff *diff)
{
	const struct wm_diff_side *before = &diff->sides[WM_BEFORE],
				  *after = &diff->sides[WM_AFTER];
	double extra_wait = (double)after->runnable - (double)before->runnable;

	if (!wm_profile_states(before->profile)->has_switches ||
	    !wm_profile_states(after->profile)->has_switches)
		return;
	wm_vec_each(span, &diff->spans) {
		double extra =
			wm_change_amount(&span->mean) * (double)span->durations[WM_AFTER].count;

		if (wm_change_is_real(&span->mean) && extra_wait / extra > LOAD_SHARE)
			wm_warn(wm_profile_warnings(before->profile),
				"threads waited for a CPU for %s before and %s after, so changes "
				"in "
				"spans may come from other load",
				wm_duration_text(before->runnable).text,
				wm_duration_text(after->runnable).text);
	}
}

static void judge(struct wm_diff *diff)
{
	diff->deviations = wm_deviations_for(keep_sampled_functions(diff) + diff->spans.count);
	wm_vec_each(span, &diff->spans)
		span->mean.margin = fmax(wm_margin_of_means(span->durations, diff->deviations),
					 wm_margin_of_means(span->batches, diff->deviations));
	wm_vec_sort(&diff->spans, compare_spans);
	warn_of_load(diff);
	wm_vec_sort_with(&diff->functions, compare_functions, diff);
	for (int side = 0; side < WM_DIFF_SIDES; side++) {
		const struct wm_event *event = diff->sides[side].event;

		warn_of_side(&diff->sides[side]);
		if (event && (!diff->event_name || !wm_attr_is_folded(&event->attr))) {
			diff->event_name = event->name;
			diff->unit = wm_attr_unit(&event->attr);
		}
	}
}

int wm_diff_build(struct wm_diff *diff, struct wm_error *err)
{
	struct wm_diff_input inputs[WM_DIFF_SIDES] = {};
	int rc = 0;

	for (int side = 0; side < WM_DIFF_SIDES && rc == 0; side++) {
		rc = (wm_diff_measure(diff) ? read_measure : read_side)(diff, side, &inputs[side],
									err);
		wm_profile_forget_stacks(diff->sides[side].profile);
		diff->sides[side].elapsed = elapsed_in(diff->sides[side].profile);
	}
	if (rc == 0)
		rc = wm_diff_merge(diff, inputs);
	for (int side = 0; side < WM_DIFF_SIDES; side++)
		wm_diff_input_free(&inputs[side]);
	if (rc == 0)
		rc = wm_diff_gather_spans(diff) ?: check_sides(diff, err) ?: sum_functions(diff);
	if (rc < 0)
		return rc;
	judge(diff);
	return wm_diff_pool_calls(diff);
}

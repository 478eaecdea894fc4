#include "profile/recent.h"

#include "profile/sample_stack.h"

static void slice_free(struct wm_slice *slice)
{
	wm_vec_free(&slice->calls);
	wm_vec_free(&slice->leaves);
}

void wm_recent_drop_open(struct wm_recent *recent)
{
	wm_stacks_free(&recent->stacks);
	wm_tally_free(&recent->tally);
}

void wm_recent_free(struct wm_recent *recent)
{
	wm_recent_drop_open(recent);
	wm_vec_each(slice, &recent->slices)
		slice_free(slice);
	wm_vec_free(&recent->slices);
	wm_table_free(&recent->functions);
	wm_strings_free(&recent->strings);
	wm_coverage_free(&recent->coverage);
}

/* WM_NONE when memory runs out. dso is the machine's own copy of the name. */
static uint32_t function_id(struct wm_recent *recent, const char *name, const char *dso)
{
	struct wm_recent_function_key key = { wm_strings_intern(&recent->strings, name), dso };
	struct wm_recent_function *function =
		key.name ? wm_table_put(&recent->functions, &key) : NULL;

	return function ? wm_table_id(&recent->functions, function) : WM_NONE;
}

static int add_to_open(struct wm_recent *recent, const struct wm_thread *thread, uint32_t stack,
		       struct wm_weight weight)
{
	uint32_t name = function_id(recent, thread->name, NULL);

	return stack != WM_NONE && name != WM_NONE &&
			       wm_tally_add(&recent->tally, name, stack, weight)
		       ? 0
		       : -ENOMEM;
}

static int add_sample(struct wm_recent *recent, struct wm_tracker *tracker,
		      const struct wm_attr *attr, const struct wm_record *record)
{
	const struct wm_sample *sample = &record->sample;
	const struct wm_thread *thread =
		wm_machine_thread(&tracker->machine, sample->pid, sample->tid);
	struct wm_entry entry = { *record };

	if (!thread)
		return -ENOMEM;

	uint32_t stack =
		wm_find_stack(&recent->stacks, tracker, thread->process, attr, &entry).stack;
	struct wm_weight weight = { 1, wm_sample_period(attr, sample) };

	if (recent->coverage.period && wm_coverage_sample(&recent->coverage, thread, sample->cpu,
							  sample->time, weight.period) < 0)
		return -ENOMEM;
	return add_to_open(recent, thread, stack, weight);
}

static int add_gaps(struct wm_recent *recent, struct wm_tracker *tracker)
{
	int rc = 0;

	while (rc == 0 && wm_coverage_has_gap(&recent->coverage)) {
		struct wm_gap gap = wm_coverage_take_gap(&recent->coverage);

		recent->has_kernel_gaps |= gap.kind == WM_UNSAMPLED_KERNEL;
		rc = add_to_open(
			recent, &gap.thread,
			wm_stacks_unsampled(&recent->stacks, &tracker->locations, gap.kind),
			(struct wm_weight){ 0, gap.duration });
	}
	return rc;
}

static int open_slice(struct wm_recent *recent)
{
	return recent->stacks.all.count ? 0 : wm_stacks_init(&recent->stacks);
}

static void look_for_gaps(struct wm_recent *recent, const struct wm_attr *attr)
{
	recent->began = true;
	wm_coverage_begin(&recent->coverage, attr);
	/* There will be no total to share among the threads that exit. */
	recent->coverage.has_all_tasks = false;
}

int wm_recent_add(struct wm_recent *recent, struct wm_tracker *tracker, const struct wm_attr *attr,
		  const struct wm_record *record)
{
	struct wm_wait_note note;
	int rc = open_slice(recent);

	if (rc < 0)
		return rc;
	if (!recent->began && !wm_attr_is_payload_event(attr))
		look_for_gaps(recent, attr);
	if (record->header.type != WM_RECORD_SAMPLE)
		rc = wm_coverage_record(&recent->coverage, &tracker->machine, record);
	else if (!wm_attr_is_payload_event(attr))
		rc = add_sample(recent, tracker, attr, record);
	else if (wm_wait_note_decode(wm_payload_of(record->sample.raw), &note))
		rc = wm_coverage_note(&recent->coverage, &tracker->machine, &record->sample, note);
	return rc ?: add_gaps(recent, tracker);
}

/* Adds a call below *call, and moves it there. */
static bool add_call(struct wm_slice *slice, uint32_t function, uint32_t *call)
{
	/* Else the way to a recursive function's callers would lead through every level. */
	if (*call != WM_NONE && slice->calls.items[*call].function == function)
		return true;
	if (function == WM_NONE || !wm_vec_push(&slice->calls, (struct wm_call){ *call, function }))
		return false;
	*call = (uint32_t)slice->calls.count - 1;
	return true;
}

/* Adds the calls at a location below *call, and moves it to the innermost. */
static bool add_calls(struct wm_recent *recent, struct wm_names *names, uint32_t location,
		      uint32_t *call)
{
	struct wm_slice *slice = wm_vec_last(&recent->slices);
	const struct wm_frames *frames = wm_names_of(names, location);
	const struct wm_locations *locations = names->locations;
	const struct wm_dso *dso = wm_machine_dso(locations->symbolizer->machine,
						  locations->all.items[location].key.dso);

	for (uint32_t i = 0; frames && i < frames->count; i++)
		if (!add_call(slice, function_id(recent, frames->items[i].function, dso->key.name),
			      call))
			return false;
	return frames;
}

/* Puts a call that stands for its sum in the place of a leaf's stack. */
static bool sum_up(struct wm_recent *recent, struct wm_slice_leaf *leaf)
{
	struct wm_slice *slice = wm_vec_last(&recent->slices);
	const struct wm_recent_function *functions = recent->functions.items;
	const char *dso = recent->sums_by & WM_BY(DSO) && leaf->call != WM_NONE
				  ? functions[slice->calls.items[leaf->call].function].key.dso
				  : "";
	const char *name = recent->sums_by & WM_BY(COMM) ? functions[leaf->thread].key.name : dso;

	leaf->call = WM_NONE;
	return add_call(slice, function_id(recent, name, dso), &leaf->call);
}

static bool add_leaf(struct wm_recent *recent, struct wm_slice_leaf leaf)
{
	return (!recent->sums_by || sum_up(recent, &leaf)) &&
	       wm_vec_push(&wm_vec_last(&recent->slices)->leaves, leaf);
}

int wm_recent_close(struct wm_recent *recent, struct wm_tracker *tracker,
		    struct wm_name_options options, uint64_t begin, uint64_t end)
{
	WM_AUTO_VEC wm_u32_vec calls = {}; /* by stack */
	struct wm_names names;
	struct wm_cell cell;
	bool fits = open_slice(recent) == 0 && wm_coverage_catch_up(&recent->coverage, end) == 0 &&
		    add_gaps(recent, tracker) == 0 &&
		    wm_vec_push(&recent->slices, (struct wm_slice){ begin, end }) &&
		    wm_vec_push(&calls, WM_NONE);

	/* Afresh each time, since generated code may get its name late. */
	wm_names_init(&names, &tracker->locations, options);
	for (uint32_t stack = WM_EMPTY_STACK + 1; fits && stack < recent->stacks.all.count;
	     stack++) {
		struct wm_stack_key top = wm_stack_top(&recent->stacks, stack);
		uint32_t call = calls.items[top.caller];

		fits = add_calls(recent, &names, top.location, &call) && wm_vec_push(&calls, call);
	}
	for (size_t position = 0; fits && wm_tally_next(&recent->tally, &position, &cell);)
		fits = add_leaf(recent, (struct wm_slice_leaf){ calls.items[cell.key.stack],
								cell.key.context, cell.weight });
	wm_names_free(&names);
	wm_recent_drop_open(recent);
	return fits ? 0 : -ENOMEM;
}

/* Moves a leaf from a node's caller to the node. */
static bool descend(struct wm_recent *recent, const struct wm_call_tree *tree, uint32_t node,
		    struct wm_slice_leaf *leaf)
{
	if (!wm_node_is_frame(tree, node)) {
		leaf->call = WM_NONE;
		leaf->thread = function_id(recent, wm_node_context(tree, node)->comm ?: "", NULL);
		return leaf->thread != WM_NONE;
	}

	const struct wm_label_key *label = wm_node_label(tree, node);

	return add_call(wm_vec_last(&recent->slices),
			function_id(recent, label->function ?: WM_UNKNOWN_NAME, label->dso ?: ""),
			&leaf->call);
}

int wm_recent_add_tree(struct wm_recent *recent, const struct wm_call_tree *tree, uint32_t event)
{
	WM_AUTO_VEC WM_VEC(struct wm_slice_leaf) leaves = {}; /* by depth */
	bool fits = wm_vec_push(&recent->slices, (struct wm_slice){});

	for (struct wm_tree_walk walk = { tree, WM_TREE_ROOT }; fits && wm_tree_walk_next(&walk);) {
		if (walk.leaving || !walk.depth)
			continue;
		if (walk.depth == 1 && wm_node_context(tree, walk.node)->event != event) {
			wm_tree_walk_skip(&walk);
			continue;
		}
		if (!wm_vec_extend_to(&leaves, walk.depth + 1))
			return -ENOMEM;

		struct wm_slice_leaf *leaf = &leaves.items[walk.depth];

		*leaf = leaf[-1];
		leaf->weight = wm_node_self(tree, walk.node);
		fits = descend(recent, tree, walk.node, leaf) &&
		       (!wm_weighs(leaf->weight) || add_leaf(recent, *leaf));
	}
	return fits ? 0 : -ENOMEM;
}

void wm_recent_trim(struct wm_recent *recent, uint64_t time)
{
	struct wm_slice *slices = recent->slices.items;
	size_t old = 0;

	while (old + 1 < recent->slices.count && (slices[old].begin + slices[old].end) / 2 < time)
		slice_free(&slices[old++]);
	wm_vec_erase(&recent->slices, 0, old);
}

/* A ranking under way, whose rows are still in the order of their functions. */
struct count {
	struct wm_ranking *ranking;
	const struct wm_ranking_path *path;
	wm_u32_vec stack;     /* the latest leaf's functions, innermost first */
	wm_u64_vec last_leaf; /* for each function, the last that added to its total */
	uint64_t leaves;
};

static void add_self(struct wm_ranked *row, struct wm_weight weight)
{
	row->samples += weight.samples;
	row->self += weight.period;
}

static void count_functions(struct count *count, struct wm_weight weight)
{
	struct wm_ranked *rows = count->ranking->rows.items;

	add_self(&rows[count->stack.items[0]], weight);
	count->leaves++;
	wm_vec_each(function, &count->stack) {
		if (count->last_leaf.items[*function] != count->leaves)
			rows[*function].total += weight.period;
		count->last_leaf.items[*function] = count->leaves;
	}
}

/* The latest leaf's functions, in the direction of the path. */
static uint32_t function_at(const struct count *count, size_t index)
{
	const wm_u32_vec *stack = &count->stack;

	return stack
		->items[count->path->direction == WM_TO_CALLERS ? index : stack->count - 1 - index];
}

/* Where the path first ends in that stack, or 0. */
static size_t find_path(const struct count *count)
{
	const wm_u32_vec *path = &count->path->functions;

	for (size_t at = 0; at + path->count <= count->stack.count; at++) {
		size_t same = 0;

		while (same < path->count && function_at(count, at + same) == path->items[same])
			same++;
		if (same == path->count)
			return at + same;
	}
	return 0;
}

static void count_next(struct count *count, uint32_t thread, struct wm_weight weight)
{
	size_t next = find_path(count), depth = count->stack.count;
	bool to_callers = count->path->direction == WM_TO_CALLERS;

	if (!next)
		return;

	uint32_t beyond = to_callers ? thread : count->stack.items[0];
	struct wm_ranked *row =
		&count->ranking->rows.items[next < depth ? function_at(count, next) : beyond];

	if (to_callers ? next == count->path->functions.count : next + 1 >= depth)
		add_self(row, weight);
	row->total += weight.period;
	wm_weight_add(&count->ranking->on_path, weight);
}

static bool count_slice(struct count *count, const struct wm_slice *slice)
{
	wm_vec_each(leaf, &slice->leaves) {
		count->stack.count = 0;
		for (uint32_t call = leaf->call; call != WM_NONE;
		     call = slice->calls.items[call].caller)
			if (!wm_vec_push(&count->stack, slice->calls.items[call].function))
				return false;
		wm_weight_add(&count->ranking->all, leaf->weight);
		if (count->path->functions.count)
			count_next(count, leaf->thread, leaf->weight);
		else if (count->stack.count)
			count_functions(count, leaf->weight);
	}
	return true;
}

static int most_total_first(const void *left, const void *right)
{
	const struct wm_ranked *a = left, *b = right;

	return WM_COMPARE(b->total, a->total) ?: WM_COMPARE(a->function, b->function);
}

static int most_self_first(const void *left, const void *right)
{
	const struct wm_ranked *a = left, *b = right;

	return WM_COMPARE(b->self, a->self) ?: most_total_first(a, b);
}

int wm_recent_rank(const struct wm_recent *recent, const struct wm_ranking_path *path,
		   bool by_total, struct wm_ranking *ranking)
{
	struct count count = { ranking, path };

	wm_vec_free(&ranking->rows);
	*ranking = (struct wm_ranking){};

	bool fits = wm_vec_extend_to(&ranking->rows, recent->functions.count) &&
		    wm_vec_extend_to(&count.last_leaf, recent->functions.count);

	wm_vec_each(slice, &recent->slices)
		fits = fits && count_slice(&count, slice);
	wm_vec_free(&count.stack);
	wm_vec_free(&count.last_leaf);
	wm_vec_each(row, &ranking->rows)
		row->function = wm_table_id(&ranking->rows, row);
	wm_vec_keep(row, &ranking->rows, row->total);
	wm_vec_sort(&ranking->rows, by_total ? most_total_first : most_self_first);
	return fits ? 0 : -ENOMEM;
}

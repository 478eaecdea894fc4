#include "profile/summary.h"

#include "profile/skim.h"

struct filler {
	struct wm_call_tree *tree;
	struct wm_profile *profile;
	/* Each location's labels, outermost first, as a run of the vector below. */
	struct label_run {
		uint32_t first;
		uint32_t count;
	} * runs;
	wm_u32_vec labels;
	/* Each stack's node, in the context that it was last needed for. */
	struct known_node {
		uint32_t context;
		uint32_t node;
	} * known;
	wm_u32_vec path;
};

static void filler_free(struct filler *filler)
{
	free(filler->runs);
	free(filler->known);
	wm_vec_free(&filler->labels);
	wm_vec_free(&filler->path);
}

static bool add_label(struct filler *filler, const struct wm_label_key *key)
{
	struct wm_label *label = wm_table_put(&filler->tree->labels, key);

	return label && wm_vec_push(&filler->labels, wm_table_id(&filler->tree->labels, label));
}

static bool add_labels(struct filler *filler, uint32_t location)
{
	unsigned keys = filler->tree->keys;
	struct wm_label_key key = {};

	if (location == WM_CUT_LOCATION)
		return add_label(filler,
				 &(struct wm_label_key){ .function = WM_CUT_NAME, .is_cut = true });
	if (keys & WM_BY(DSO))
		key.dso = wm_profile_dso_at(filler->profile, location)->key.name;
	if (!(keys & (WM_BY(SYMBOL) | WM_BY(SRCLINE))))
		return add_label(filler, &key);

	const struct wm_frames *frames = wm_names_of(&filler->profile->names, location);

	for (uint32_t i = 0; frames && i < frames->count; i++) {
		if (keys & WM_BY(SYMBOL)) {
			key.function = frames->items[i].function;
			key.in_kernel =
				wm_profile_location(filler->profile, location)->key.in_kernel;
		}
		if (keys & WM_BY(SRCLINE)) {
			key.file = frames->items[i].file;
			key.line = frames->items[i].line;
			/* Code without lines would otherwise make one great row. */
			key.function = keys & WM_BY(SYMBOL) || !key.file ? frames->items[i].function
									 : NULL;
		}
		if (!add_label(filler, &key))
			return false;
	}
	return frames;
}

static uint32_t descend(struct filler *filler, uint32_t node, uint32_t location)
{
	struct wm_call_tree *tree = filler->tree;
	struct label_run *run = &filler->runs[location];

	if (!run->count) {
		run->first = (uint32_t)filler->labels.count;
		if (!add_labels(filler, location))
			return WM_NONE;
		run->count = (uint32_t)filler->labels.count - run->first;
	}
	for (uint32_t i = 0; i < run->count && node != WM_NONE; i++) {
		struct wm_edge caller = tree->edges.items[node];
		uint32_t label = filler->labels.items[run->first + i];

		/* Calls within one dso or line are no recursion. */
		if (tree->keys & WM_BY(SYMBOL) || caller.parent == WM_TREE_ROOT ||
		    caller.label != label)
			node = wm_call_tree_child(tree, node, label);
	}
	return node;
}

static uint32_t node_of(struct filler *filler, struct wm_cell_key cell)
{
	const struct wm_stacks *stacks = &filler->profile->stacks;
	uint32_t stack = cell.stack, node;

	filler->path.count = 0;
	while (stack != WM_EMPTY_STACK &&
	       (!filler->known[stack].node || filler->known[stack].context != cell.context)) {
		if (!wm_vec_push(&filler->path, stack))
			return WM_NONE;
		stack = wm_stack_top(stacks, stack).caller;
	}
	node = stack == WM_EMPTY_STACK
		       ? wm_call_tree_child(filler->tree, WM_TREE_ROOT, cell.context)
		       : filler->known[stack].node;
	for (size_t i = filler->path.count; i-- > 0 && node != WM_NONE;) {
		stack = filler->path.items[i];
		node = descend(filler, node, wm_stack_top(stacks, stack).location);
		filler->known[stack] = (struct known_node){ cell.context, node };
	}
	return node;
}

static struct filler filler_for(struct wm_call_tree *tree, struct wm_profile *profile)
{
	return (struct filler){
		.tree = tree,
		.profile = profile,
		.runs = calloc(profile->tracker.locations.all.count, sizeof(struct label_run)),
		.known = calloc(profile->stacks.all.count, sizeof(struct known_node)),
	};
}

int wm_call_tree_locate(struct wm_call_tree *tree, struct wm_profile *profile,
			struct wm_placement *places, size_t count)
{
	WM_CLEANUP(filler_free) struct filler filler = filler_for(tree, profile);

	if (!filler.runs || !filler.known)
		return -ENOMEM;
	for (size_t i = 0; i < count; i++) {
		places[i].node = node_of(
			&filler, (struct wm_cell_key){ places[i].context, places[i].stack });
		if (places[i].node == WM_NONE)
			return -ENOMEM;
	}
	return 0;
}

int wm_call_tree_find_leaves(struct wm_call_tree *tree, struct wm_profile *profile,
			     const struct wm_tally *tally, wm_leaf_vec *leaves)
{
	WM_CLEANUP(filler_free) struct filler filler = filler_for(tree, profile);
	struct wm_cell cell;

	if (!filler.runs || !filler.known)
		return -ENOMEM;
	for (size_t position = 0; wm_tally_next(tally, &position, &cell);) {
		struct wm_leaf leaf = { node_of(&filler, cell.key), cell.weight };

		if (leaf.node == WM_NONE || !wm_vec_push(leaves, leaf))
			return -ENOMEM;
	}
	return 0;
}

/* The weights take the most memory, so they come once the filler has gone. */
int wm_call_tree_fill(struct wm_call_tree *tree, struct wm_profile *profile,
		      const struct wm_tally *tally)
{
	WM_AUTO_VEC wm_leaf_vec leaves = {};

	return wm_call_tree_find_leaves(tree, profile, tally, &leaves)
		       ?: wm_call_tree_finish_with(tree, &leaves);
}

WM_INLINE bool same_context(struct wm_context_key a, struct wm_context_key b)
{
	/* Compared in pairs, the numbers would go through memory, and stall. */
	return !((a.event ^ b.event) |
		 (uint32_t)((a.pid ^ b.pid) | (a.tid ^ b.tid) | (a.cpu ^ b.cpu))) &&
	       a.comm == b.comm && a.cgroup == b.cgroup && a.activity == b.activity &&
	       a.file == b.file;
}

static uint32_t find_context(struct wm_call_tree *tree, struct wm_context_key key)
{
	const struct wm_context *context = wm_table_put(&tree->contexts, &key);

	if (!context)
		return WM_NONE;
	tree->last_context = wm_table_id(&tree->contexts, context);
	return tree->last_context;
}

/*
 * Inlined, the key stays in registers; a call would store it in pieces and stall to load it whole.
 */
WM_INLINE uint32_t context_of(struct wm_call_tree *tree, struct wm_context_key key)
{
	key.comm = tree->keys & WM_BY(COMM) ? key.comm : NULL;
	key.pid = tree->keys & WM_BY(PID) ? key.pid : 0;
	key.tid = tree->keys & WM_BY(TID) ? key.tid : 0;
	key.activity = tree->keys & WM_BY(ACTIVITY) ? key.activity : NULL;
	key.file = tree->keys & WM_BY(FILE) ? key.file : NULL;
	key.cpu = tree->keys & WM_BY(CPU) ? key.cpu : 0;
	key.cgroup = tree->keys & WM_BY(CGROUP) ? key.cgroup : NULL;

	if (wm_likely(tree->contexts.count &&
		      same_context(tree->contexts.items[tree->last_context].key, key)))
		return tree->last_context;
	return find_context(tree, key);
}

uint32_t wm_call_tree_context_of(struct wm_call_tree *tree, struct wm_context_key key)
{
	return context_of(tree, key);
}

WM_INLINE uint32_t context_of_item(struct wm_call_tree *tree, const struct wm_item *item)
{
	const struct wm_sample *sample = &item->entry.record.sample;

	if (!(tree->keys & ~WM_FRAME_KEYS) && tree->contexts.count &&
	    tree->contexts.items[tree->last_context].key.event == item->event)
		return tree->last_context;
	return context_of(tree,
			  (struct wm_context_key){ item->thread->name, item->event, sample->pid,
						   sample->tid, sample->cpu, item->thread->cgroup,
						   item->op ? item->op->name : NULL,
						   item->op ? item->op->file : NULL });
}

uint32_t wm_call_tree_context(struct wm_call_tree *tree, const struct wm_item *item)
{
	return context_of_item(tree, item);
}

/* Samples are added to a tally some at a time, so that their cache misses overlap. */
struct batch {
	struct wm_tally *tally;
	size_t count;
	struct wm_cell cells[256];
};

static bool empty_batch(struct batch *batch)
{
	const struct wm_cell *end = batch->cells + batch->count;

	for (const struct wm_cell *cell = batch->cells; cell < end; cell++)
		__builtin_prefetch(wm_tally_first(batch->tally, cell->key.stack), 1);
	for (const struct wm_cell *cell = batch->cells; cell < end; cell++)
		if (!wm_tally_add(batch->tally, cell->key.context, cell->key.stack, cell->weight))
			return false;
	batch->count = 0;
	return true;
}

WM_INLINE bool add_to_batch(struct batch *batch, struct wm_cell cell)
{
	wm_tally_prefetch(batch->tally, cell.key.stack);
	batch->cells[batch->count++] = cell;
	return cell.key.context != WM_NONE &&
	       (batch->count < WM_COUNT(batch->cells) || empty_batch(batch));
}

static __attribute__((noinline)) int skim_into(struct wm_profile *profile,
					       struct wm_call_tree *tree, struct batch *batch)
{
	struct wm_skimmed sample;
	struct wm_skim skim;
	int rc;

	if (!wm_skim_begin(&skim, profile))
		return 0;

	const uint32_t event = wm_profile_whole_event(profile, skim.event);
	const bool by_event_alone = !(tree->keys & ~WM_FRAME_KEYS);
	uint32_t context = by_event_alone
				   ? context_of(tree, (struct wm_context_key){ .event = event })
				   : WM_NONE;

	while ((rc = wm_skim_next(&skim, &sample)) > 0) {
		const struct wm_thread *thread = sample.thread;

		if (!by_event_alone)
			context = context_of(tree,
					     (struct wm_context_key){ thread->name, event,
								      sample.pid, thread->key,
								      sample.cpu, thread->cgroup });
		if (!add_to_batch(batch, (struct wm_cell){ { context, sample.stack },
							   { 1, sample.period } }))
			return -ENOMEM;
	}
	wm_skim_end(&skim);
	return rc;
}

int wm_profile_tally(struct wm_profile *profile, struct wm_call_tree *tree, struct wm_tally *tally,
		     struct wm_error *err)
{
	struct batch batch = { tally };
	const struct wm_item *item;
	int rc;

	while ((rc = wm_profile_next(profile, &item, err)) > 0) {
		if (!item->is_sample)
			continue;

		struct wm_cell cell = { { context_of_item(tree, item), item->stack },
					wm_profile_weight(profile, item) };

		if (!add_to_batch(&batch, cell) ||
		    (!wm_item_is_gap(profile, item) && skim_into(profile, tree, &batch) < 0))
			return -ENOMEM;
	}
	return empty_batch(&batch) ? rc : -ENOMEM;
}

/* CPU time comes before other events, and then the order of the header. */
static uint64_t rank(const struct wm_profile *profile, uint32_t index)
{
	const struct wm_event *event = &profile->header->events.items[index];
	bool is_cpu_time = wm_attr_is_clock(&event->attr) || wm_attr_is_cycles(&event->attr);

	return (is_cpu_time ? 0 : WM_BIT(32)) + index;
}

void wm_event_choice_offer(struct wm_event_choice *choice, const struct wm_profile *profile,
			   uint32_t event)
{
	if (choice->offered && event == choice->event)
		return;
	choice->several |= choice->offered;
	if (!choice->offered || rank(profile, event) < rank(profile, choice->event))
		choice->event = event;
	choice->offered = true;
}

uint32_t wm_event_choice_settle(const struct wm_event_choice *choice,
				const struct wm_profile *profile)
{
	if (choice->several)
		wm_warn(profile->options.reader.warnings,
			"%s has several events; this is %s, and --event picks another",
			wm_reader_name(profile->reader),
			profile->header->events.items[choice->event].name);
	return choice->offered ? choice->event : WM_NONE;
}

uint32_t wm_profile_main_event(const struct wm_profile *profile, const struct wm_call_tree *tree)
{
	struct wm_event_choice choice = {};

	wm_vec_each(context, &tree->contexts)
		wm_event_choice_offer(&choice, profile, context->key.event);
	return wm_event_choice_settle(&choice, profile);
}

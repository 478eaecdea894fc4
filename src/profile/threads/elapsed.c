#include "profile/threads/elapsed.h"

#include <stdio.h>

#include "base/text/units.h"
#include "perfdata/payload/sums.h"
#include "profile/threads/follow.h"
#include "profile/threads/idle.h"
#include "profile/threads/left_out.h"

/* What a share of the time is known from. */
enum source { SAMPLED, BLOCKED, RUNNABLE, NO_STATE, SUMMED_BY_PERF, WOKEN /* plus a waker's id */ };

/* What is left of a thread's time once its samples are counted. */
struct balance {
	uint64_t running;
	uint64_t unknown;
	uint64_t sampled;
	struct wm_left_out left_out[NO_STATE]; /* by the source of the waits */
};

struct summer {
	struct wm_profile *profile;
	struct wm_call_tree *tree;
	/* Contexts with a source for an event: the tree's own exists only after the reading. */
	struct wm_call_tree sources;
	struct wm_tally tally;
	WM_VEC(struct balance) balances; /* by life */
	WM_TABLE(struct stand_in {
		struct stand_in_key {
			uint32_t instance;
			uint32_t source;
			uint32_t stack;
		} key;
		double claimed;
	}) stand_ins; /* the stacks that stand for waits which were left out */
	WM_TABLE(struct known_waker { struct wm_waker key; }) wakers;
	struct wm_call_tree wakers_stacks;
	struct wm_idle_finder idle;
	uint32_t cpu_event;
	bool wall;
	bool summed_by_perf;
};

static void summer_free(struct summer *summer)
{
	wm_call_tree_free(&summer->sources);
	wm_tally_free(&summer->tally);
	wm_vec_free(&summer->balances);
	wm_table_free(&summer->stand_ins);
	wm_table_free(&summer->wakers);
	wm_call_tree_free(&summer->wakers_stacks);
	wm_idle_finder_free(&summer->idle);
}

static int add(struct summer *summer, const struct wm_thread_instance *instance, enum source source,
	       uint32_t stack, uint64_t duration)
{
	uint32_t context = wm_call_tree_context_of(
		&summer->sources,
		(struct wm_context_key){ instance->name, source, instance->pid, instance->tid,
					 instance->cpu, instance->cgroup });

	return context != WM_NONE && wm_tally_add(&summer->tally, context, stack,
						  (struct wm_weight){ 1, duration })
		       ? 0
		       : -ENOMEM;
}

static struct balance *balance_of(struct summer *summer, uint32_t instance)
{
	return instance != WM_NONE && wm_vec_extend_to(&summer->balances, (size_t)instance + 1)
		       ? &summer->balances.items[instance]
		       : NULL;
}

static int add_wait(struct summer *summer, uint32_t instance, const struct wm_stretch *stretch)
{
	enum source source = stretch->state == WM_STATE_BLOCKED ? BLOCKED : RUNNABLE;
	uint64_t duration = stretch->end - stretch->begin;

	wm_left_out_add(&summer->balances.items[instance].left_out[source], stretch,
			(double)duration);
	if (summer->profile->options.wakers && source == BLOCKED &&
	    stretch->waker.thread != WM_NO_WAKER && !stretch->waker_is_holder) {
		const struct known_waker *waker = wm_table_put(&summer->wakers, &stretch->waker);

		if (!waker)
			return -ENOMEM;
		source = WOKEN + wm_table_id(&summer->wakers, waker);
	}
	if (stretch->others) {
		struct stand_in_key key = { instance, source, stretch->stack };
		struct stand_in *stand_in = wm_table_put(&summer->stand_ins, &key);

		if (!stand_in)
			return -ENOMEM;
		stand_in->claimed += (double)duration * stretch->others;
	}
	return stretch->left_out ? 0
				 : add(summer, &summer->profile->states.instances.items[instance],
				       source, stretch->stack, duration);
}

/* Shares each thread's left-out waits among the stacks that stand for them, so totals stay exact.
 */
static int share_left_out(struct summer *summer)
{
	const struct wm_thread_instance *instances = summer->profile->states.instances.items;
	int rc = 0;

	wm_vec_each(stand_in, &summer->stand_ins) {
		struct stand_in_key key = stand_in->key;
		double scale = wm_left_out_scale(
			&summer->balances.items[key.instance]
				 .left_out[key.source >= WOKEN ? BLOCKED : key.source]);

		rc = rc
			     ?: add(summer, &instances[key.instance], key.source, key.stack,
				    (uint64_t)(stand_in->claimed * scale));
	}
	for (size_t i = 0; i < summer->balances.count; i++)
		for (enum source source = BLOCKED; source <= RUNNABLE && rc == 0; source++) {
			uint64_t rest = (uint64_t)wm_left_out_rest(
				&summer->balances.items[i].left_out[source]);

			rc = rest ? add(summer, &instances[i], source, WM_EMPTY_STACK, rest) : 0;
		}
	return rc;
}

static int add_stretch(void *context, uint32_t instance, const struct wm_stretch *stretch)
{
	struct summer *summer = context;
	struct balance *balance = balance_of(summer, instance);
	uint64_t duration = stretch->end - stretch->begin;

	if (!balance || (summer->profile->options.folds_idle &&
			 wm_idle_finder_add(&summer->idle, instance, stretch) < 0))
		return -ENOMEM;
	if (wm_stretch_is_wait(stretch))
		return add_wait(summer, instance, stretch);
	*(stretch->state == WM_STATE_RUNNING ? &balance->running : &balance->unknown) += duration;
	return 0;
}

static int add_sample(struct summer *summer, const struct wm_item *item)
{
	struct wm_profile *profile = summer->profile;
	const struct wm_event *event = &profile->header->events.items[item->event];
	uint32_t id = wm_states_instance(&profile->states, item->thread);
	struct balance *balance = balance_of(summer, id);

	if (!balance)
		return -ENOMEM;

	struct wm_thread_instance instance = profile->states.instances.items[id];

	instance.cpu = item->entry.record.sample.cpu;
	if (wm_event_is_off_cpu(event))
		return add(summer, &instance, SUMMED_BY_PERF, item->stack, item->weight);
	if (summer->cpu_event == WM_NONE)
		summer->cpu_event = wm_profile_cpu_event(profile);
	if (item->event != summer->cpu_event)
		return 0;

	uint64_t duration = wm_sample_cpu_time(&event->attr, item->weight);

	/* The thread's own balance is exact, and a gap of this kind would say no more. */
	if (item->entry.record.sample.ip == WM_UNSAMPLED_IP + WM_UNSAMPLED_RUNNING)
		return 0;
	balance->sampled += duration;
	return summer->wall ? add(summer, &instance, SAMPLED, item->stack, duration) : 0;
}

/* A CPU's clock gives some threads more than they ran, which makes up for what others lack. */
static double share_not_sampled(const struct summer *summer)
{
	double lacking = 0, surplus = 0;

	wm_vec_each(balance, &summer->balances) {
		lacking += (double)(balance->running - WM_MIN(balance->running, balance->sampled));
		surplus += (double)(balance->sampled -
				    WM_MIN(balance->sampled, balance->running + balance->unknown));
	}
	return !summer->profile->states.had_clock_of_cpus ? 1
	       : lacking > surplus                        ? 1 - surplus / lacking
							  : 0;
}

/* Samples count first against the time that a thread is known to have run. */
static int settle_balances(struct summer *summer)
{
	uint32_t not_sampled = wm_profile_unsampled_stack(summer->profile, WM_UNSAMPLED_RUNNING);
	uint64_t unknown = 0;
	double share = share_not_sampled(summer);
	int rc = not_sampled == WM_NONE ? -ENOMEM : 0;

	for (size_t i = 0; rc == 0 && i < summer->balances.count; i++) {
		const struct wm_thread_instance *instance =
			&summer->profile->states.instances.items[i];
		struct balance left = summer->balances.items[i];
		uint64_t matched = WM_MIN(left.running, left.sampled);

		left.running = (uint64_t)((double)(left.running - matched) * share);
		left.unknown -= WM_MIN(left.unknown, left.sampled - matched);
		unknown += left.unknown;
		if (summer->wall && left.running)
			rc = add(summer, instance, SAMPLED, not_sampled, left.running);
		if (summer->wall && left.unknown && rc == 0)
			rc = add(summer, instance, NO_STATE, WM_EMPTY_STACK, left.unknown);
	}
	if (!summer->wall && !summer->summed_by_perf && unknown >= WM_MS)
		wm_warn(summer->profile->options.reader.warnings,
			"%s of the threads' time is left out: the recording lacks its switches",
			wm_duration_text(unknown).text);
	return rc;
}

static uint32_t add_frame(struct wm_call_tree *tree, uint32_t node, const char *name)
{
	struct wm_label_key key = {
		.dso = tree->keys & WM_BY(DSO) ? WM_UNKNOWN_NAME : NULL,
		.function = tree->keys & WM_BY(SYMBOL) ? name : NULL,
	};
	const struct wm_label *label = wm_table_put(&tree->labels, &key);

	return label ? wm_call_tree_child(tree, node, wm_table_id(&tree->labels, label)) : WM_NONE;
}

/* Off the CPU, blocked is the usual state, so there the function that waits stays the leaf. */
static uint32_t add_state_frames(struct summer *summer, uint32_t node, enum source source,
				 bool has_stack)
{
	struct wm_call_tree *tree = summer->tree;

	if (source == SAMPLED)
		return node;
	if (source == NO_STATE)
		return add_frame(tree, node, WM_NO_STATE_NAME);
	if (!has_stack)
		node = add_frame(tree, node, WM_NO_STACK_NAME);
	if (!(tree->keys & WM_BY(SYMBOL)) || (source != RUNNABLE && !summer->wall))
		return node;
	return add_frame(tree, node, source == RUNNABLE ? WM_RUNNABLE_NAME : WM_BLOCKED_NAME);
}

/* The waker's frames go on below the wait's, outermost first like them. */
static uint32_t add_waker_frames(struct summer *summer, uint32_t node, struct wm_waker waker,
				 uint32_t located)
{
	const struct wm_states *states = &summer->profile->states;
	const struct wm_call_tree *from = &summer->wakers_stacks;
	WM_AUTO_VEC wm_u32_vec frames = {};
	char name[64];

	if (wm_waker_is_interrupt(waker.thread))
		snprintf(name, sizeof(name), "[woken by %s",
			 wm_foreign_waker_name(states, waker.thread) + strlen("["));
	else
		snprintf(name, sizeof(name), "[woken by %s]",
			 wm_foreign_waker_name(states, waker.thread)
				 ?: states->instances.items[waker.thread].name);

	const char *lasting = wm_strings_intern(&summer->profile->states.strings, name);

	for (uint32_t at = located; wm_node_is_frame(from, at); at = wm_node_caller(from, at))
		if (!wm_node_label(from, at)->is_cut && !wm_vec_push(&frames, at))
			return WM_NONE;
	node = lasting ? add_frame(summer->tree, node, lasting) : WM_NONE;
	while (frames.count) {
		const struct wm_label *label = wm_table_put(
			&summer->tree->labels, wm_node_label(from, frames.items[--frames.count]));

		node = label ? wm_call_tree_child(summer->tree, node,
						  wm_table_id(&summer->tree->labels, label))
			     : WM_NONE;
	}
	return node;
}

typedef WM_VEC(struct wm_placement) placement_vec;

static int locate_wakers(struct summer *summer, placement_vec *places)
{
	struct wm_call_tree *tree = &summer->wakers_stacks;

	tree->keys = summer->tree->keys;

	uint32_t context = wm_call_tree_context_of(tree, (struct wm_context_key){});

	wm_vec_each(waker, &summer->wakers)
		if (context == WM_NONE ||
		    !wm_vec_push(places, (struct wm_placement){ context, waker->key.stack }))
			return -ENOMEM;
	return places->count
		       ? wm_call_tree_locate(tree, summer->profile, places->items, places->count)
		       : 0;
}

static int fill_tree(struct summer *summer)
{
	struct wm_call_tree *tree = summer->tree;
	const struct wm_context *sources = summer->sources.contexts.items;
	WM_AUTO_VEC placement_vec places = {};
	WM_AUTO_VEC placement_vec wakers = {};
	WM_AUTO_VEC WM_VEC(struct wm_cell) cells = {};
	struct wm_cell cell;

	for (size_t position = 0; wm_tally_next(&summer->tally, &position, &cell);) {
		struct wm_context_key key = sources[cell.key.context].key;

		/* perf's sums and its switches tell of the same waits. */
		if (summer->summed_by_perf &&
		    (key.event == BLOCKED || key.event == RUNNABLE || key.event >= WOKEN))
			continue;
		if (wm_idle_finder_has(&summer->idle, key.tid))
			continue;
		key.event = summer->profile->measured_event;

		uint32_t context = wm_call_tree_context_of(tree, key);

		if (context == WM_NONE || !wm_vec_push(&cells, cell) ||
		    !wm_vec_push(&places, (struct wm_placement){ context, cell.key.stack }))
			return -ENOMEM;
	}
	if (wm_call_tree_locate(tree, summer->profile, places.items, places.count) < 0 ||
	    locate_wakers(summer, &wakers) < 0)
		return -ENOMEM;
	wm_vec_each(place, &places) {
		cell = cells.items[place - places.items];

		uint32_t source = sources[cell.key.context].key.event;
		uint32_t node = add_state_frames(summer, place->node, source,
						 place->stack != WM_EMPTY_STACK);

		if (source >= WOKEN)
			node = add_waker_frames(summer, node,
						summer->wakers.items[source - WOKEN].key,
						wakers.items[source - WOKEN].node);
		if (!wm_call_tree_weigh(tree, node, cell.weight))
			return -ENOMEM;
	}
	return wm_call_tree_finish(tree);
}

static int check_for_waits(struct summer *summer, struct wm_error *err)
{
	const struct wm_profile *profile = summer->profile;
	const struct wm_time_range *range = &profile->options.filter.time;
	const char *name = wm_reader_name(profile->reader);

	wm_vec_each(event, &profile->header->events)
		summer->summed_by_perf |=
			wm_event_is_off_cpu(event) &&
			wm_filter_takes_event(&profile->options.filter, event->name);
	if (summer->summed_by_perf && (range->start.kind || range->end.kind))
		return wm_fail(err, EINVAL,
			       "%s: perf summed its off-CPU time, so --time cannot divide it",
			       name);
	if (profile->header->events.count &&
	    wm_attr_holds_sums(&profile->header->events.items[0].attr))
		return wm_fail(err, ENODATA, "%s has only sums of stacks, and no waits to measure",
			       name);
	if (!summer->summed_by_perf && !profile->states.has_switches)
		return wm_fail(err, ENODATA,
			       "%s has no waits: record without --no-waits, or give perf record "
			       "--switch-events or --off-cpu",
			       name);
	return 0;
}

int wm_profile_summarise_elapsed(struct wm_profile *profile, struct wm_call_tree *tree,
				 struct wm_error *err)
{
	WM_CLEANUP(summer_free)
	struct summer summer = { profile, tree,
				 .sources.keys = tree->keys |
						 (profile->options.folds_idle ? WM_BY(TID) : 0),
				 .cpu_event = WM_NONE,
				 .wall = profile->options.measure == WM_MEASURE_WALL };
	const struct wm_item *item;
	int rc = 0;

	wm_profile_follow_states(profile, add_stretch, &summer);
	while (rc == 0 && (rc = wm_profile_next(profile, &item, err)) > 0)
		rc = item->is_sample ? add_sample(&summer, item) : 0;
	if (rc < 0 || (rc = check_for_waits(&summer, err)) < 0)
		return rc;
	rc = wm_reader_add_event(
		profile->reader,
		&(struct wm_attr){ .type = WM_TYPE_SOFTWARE, .config = WM_SW_CPU_CLOCK },
		summer.wall ? "wall-time" : "off-cpu-time");
	if (rc < 0)
		return rc;
	profile->measured_event = (uint32_t)rc;
	rc = share_left_out(&summer) ?: settle_balances(&summer) ?: wm_idle_finder_settle(&summer.idle, profile);
	return rc < 0 ? rc : fill_tree(&summer);
}

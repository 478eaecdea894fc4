#include "formats/weave.h"

#include <inttypes.h>
#include <stdio.h>

#include "formats/export.h"

void wm_weave_free(struct wm_weave *weave)
{
	wm_vec_each(strand, &weave->strands)
		wm_vec_free(&strand->points);
	wm_vec_free(&weave->strands);
	wm_vec_free(&weave->node_of_stack);
	wm_timeline_free(&weave->timeline);
	wm_call_tree_free(&weave->tree);
}

static void mark_used_stacks(const struct wm_weave *weave, uint32_t *used)
{
	used[WM_EMPTY_STACK] = true;
	wm_vec_each(track, &weave->timeline.tracks) {
		wm_vec_each(sample, &track->samples)
			used[sample->stack] = true;
		wm_vec_each(stretch, &track->stretches)
			used[stretch->stack] = true;
	}
	wm_vec_each(mark, &weave->profile->signposts.marks)
		used[mark->stack] = true;
	wm_vec_each(counter, &weave->profile->signposts.counters)
		used[counter->stack] = true;
}

/* The profile also has stacks that its filter dropped, whose names must not be exported. */
static int name_stacks(struct wm_weave *weave)
{
	size_t stacks = weave->profile->stacks.all.count, count = 0;
	WM_AUTO_FREE struct wm_placement *places = calloc(stacks, sizeof(*places));

	if (!places || !wm_vec_extend_to(&weave->node_of_stack, stacks))
		return -ENOMEM;
	mark_used_stacks(weave, weave->node_of_stack.items);
	for (uint32_t stack = 0; stack < stacks; stack++)
		if (weave->node_of_stack.items[stack])
			places[count++].stack = stack;

	int rc = wm_call_tree_locate(&weave->tree, weave->profile, places, count);

	for (size_t i = 0; i < count; i++)
		weave->node_of_stack.items[places[i].stack] = places[i].node;
	return rc;
}

static int take_track(struct wm_weave *weave, struct wm_track *track)
{
	if (!wm_vec_push(&weave->strands,
			 (struct wm_strand){ track->pid, track->tid, track->name }))
		return -ENOMEM;

	struct wm_strand *strand = wm_vec_last(&weave->strands);

	if (!wm_vec_reserve(&strand->points, track->samples.count))
		return -ENOMEM;
	wm_vec_each(sample, &track->samples)
		strand->points.items[strand->points.count++] =
			(struct wm_point){ sample->time,
					   { 1, sample->weight },
					   weave->node_of_stack.items[sample->stack],
					   sample->event };
	wm_vec_free(&track->samples);
	return 0;
}

int wm_weave_read(struct wm_profile *profile, unsigned keys, struct wm_weave *weave,
		  struct wm_error *err)
{
	*weave = (struct wm_weave){ profile, { keys } };

	int rc = wm_export_need_times(profile, err)
			 ?: wm_timeline_read(profile, &weave->timeline, err);

	if (rc == 0)
		rc = name_stacks(weave);

	wm_vec_each(track, &weave->timeline.tracks)
		rc = rc ?: take_track(weave, track);
	return rc;
}

static int take_sums(struct wm_weave *weave)
{
	const struct wm_call_tree *tree = &weave->tree;
	uint32_t event = 0;

	for (struct wm_tree_walk walk = { tree, WM_TREE_ROOT }; wm_tree_walk_next(&walk);) {
		if (walk.leaving || walk.depth == 0)
			continue;
		if (walk.depth == 1) {
			const struct wm_context_key *thread = wm_node_context(tree, walk.node);

			event = thread->event;
			if (!wm_vec_push(
				    &weave->strands,
				    (struct wm_strand){ thread->pid, thread->tid, thread->comm }))
				return -ENOMEM;
		}

		struct wm_point point = { 0, tree->nodes.items[walk.node].self, walk.node, event };

		if (point.weight.samples &&
		    !wm_vec_push(&wm_vec_last(&weave->strands)->points, point))
			return -ENOMEM;
	}
	return 0;
}

int wm_weave_measure(struct wm_profile *profile, unsigned keys, struct wm_weave *weave,
		     struct wm_error *err)
{
	if (profile->options.measure == WM_MEASURE_CPU && wm_export_has_times(profile))
		return wm_weave_read(profile, keys, weave, err);
	*weave = (struct wm_weave){ profile };
	return wm_profile_summarise(profile, keys | WM_BY(COMM) | WM_BY(PID) | WM_BY(TID),
				    &weave->tree, err)
		       ?: take_sums(weave);
}

const struct wm_event *wm_weave_keep_main_event(struct wm_weave *weave)
{
	struct wm_event_choice choice = {};

	wm_vec_each(strand, &weave->strands)
		wm_vec_each(point, &strand->points)
			wm_event_choice_offer(&choice, weave->profile, point->event);

	uint32_t event = wm_event_choice_settle(&choice, weave->profile);

	wm_vec_each(strand, &weave->strands) {
		size_t kept = 0;

		wm_vec_each(point, &strand->points)
			if (point->event == event)
				strand->points.items[kept++] = *point;
		strand->points.count = kept;
	}
	return event == WM_NONE ? NULL : &weave->profile->header->events.items[event];
}

uint64_t wm_weave_wall_time(const struct wm_weave *weave)
{
	struct wm_clock_pair clock = weave->profile->header->clock;
	uint64_t begin = weave->timeline.begin;

	return clock.wall_time && begin ? clock.wall_time + begin - clock.sample_time : 0;
}

uint32_t wm_subtree_add(struct wm_subtree *subtree, const struct wm_weave *weave, uint32_t node)
{
	const struct wm_subtree_node *known = NULL;

	subtree->path.count = 0;
	for (; wm_weave_is_frame(weave, node) && !(known = wm_table_get(&subtree->nodes, &node));
	     node = wm_weave_caller(weave, node))
		subtree->failed |= !wm_vec_push(&subtree->path, node);

	uint32_t id = known ? wm_table_id(&subtree->nodes, known) : WM_NONE;

	for (size_t i = subtree->path.count; i-- > 0;) {
		struct wm_subtree_node *added =
			wm_table_put(&subtree->nodes, &subtree->path.items[i]);

		if (!added) {
			subtree->failed = true;
			break;
		}
		added->caller = id;
		id = wm_table_id(&subtree->nodes, added);
	}
	return id;
}

void wm_subtree_free(struct wm_subtree *subtree)
{
	wm_table_free(&subtree->nodes);
	wm_vec_free(&subtree->path);
}

void wm_json_argument(struct wm_json *json, const char *key, uint64_t value)
{
	char digits[24];

	if (value <= WM_BIT(53)) {
		wm_json_u64(json, key, value);
		return;
	}
	snprintf(digits, sizeof(digits), "%" PRIu64, value);
	wm_json_string(json, key, digits);
}

#include "formats/thread_samples.h"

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
					   { !wm_kept_is_gap(&weave->timeline, sample),
					     sample->weight },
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

		if (wm_weighs(point.weight) &&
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

	wm_vec_each(strand, &weave->strands)
		wm_vec_keep(point, &strand->points, point->event == event);
	return event == WM_NONE ? NULL : &weave->profile->header->events.items[event];
}

uint64_t wm_weave_wall_time(const struct wm_weave *weave)
{
	struct wm_clock_pair clock = weave->profile->header->clock;
	uint64_t begin = weave->timeline.begin;

	return clock.wall_time && begin ? clock.wall_time + begin - clock.sample_time : 0;
}

#include "formats/thread_samples.h"

#include "formats/export.h"
#include "profile/measures.h"

void wm_thread_samples_free(struct wm_thread_samples *thread_samples)
{
	wm_vec_each(thread_log, &thread_samples->thread_logs)
		wm_vec_free(&thread_log->points);
	wm_vec_free(&thread_samples->thread_logs);
	wm_vec_free(&thread_samples->node_of_stack);
	wm_timeline_free(&thread_samples->timeline);
	wm_call_tree_free(&thread_samples->tree);
}

static void mark_used_stacks(const struct wm_thread_samples *thread_samples, uint32_t *used)
{
	used[WM_EMPTY_STACK] = true;
	wm_vec_each(track, &thread_samples->timeline.tracks) {
		wm_vec_each(sample, &track->samples)
			used[sample->stack] = true;
		wm_each_stretch(at, &thread_samples->timeline.shapes, &track->stretches, 0,
				UINT64_MAX)
			used[at.shape->stack] = true;
	}
	wm_vec_each(mark, &wm_profile_signposts(thread_samples->profile)->marks)
		used[mark->stack] = true;
	wm_vec_each(counter, &wm_profile_signposts(thread_samples->profile)->counters)
		used[counter->stack] = true;
}

/* The profile also has stacks that its filter dropped, whose names must not be exported. */
static int name_stacks(struct wm_thread_samples *thread_samples)
{
	size_t stacks = wm_profile_stacks(thread_samples->profile)->all.count, count = 0;
	WM_AUTO_FREE struct wm_placement *places = calloc(stacks, sizeof(*places));

	if (!places || !wm_vec_extend_to(&thread_samples->node_of_stack, stacks))
		return -ENOMEM;
	mark_used_stacks(thread_samples, thread_samples->node_of_stack.items);
	for (uint32_t stack = 0; stack < stacks; stack++)
		if (thread_samples->node_of_stack.items[stack])
			places[count++].stack = stack;

	int rc = wm_call_tree_locate(&thread_samples->tree, thread_samples->profile, places, count);

	for (size_t i = 0; i < count; i++)
		thread_samples->node_of_stack.items[places[i].stack] = places[i].node;
	return rc;
}

static int take_track(struct wm_thread_samples *thread_samples, struct wm_track *track)
{
	if (!wm_vec_push(&thread_samples->thread_logs,
			 (struct wm_thread_log){ track->pid, track->tid, track->name }))
		return -ENOMEM;

	struct wm_thread_log *thread_log = wm_vec_last(&thread_samples->thread_logs);

	if (!wm_vec_reserve(&thread_log->points, track->samples.count))
		return -ENOMEM;
	wm_vec_each(sample, &track->samples)
		thread_log->points.items[thread_log->points.count++] =
			(struct wm_point){ sample->time,
					   { !wm_kept_is_gap(&thread_samples->timeline, sample),
					     sample->weight },
					   thread_samples->node_of_stack.items[sample->stack],
					   sample->event };
	wm_vec_free(&track->samples);
	return 0;
}

int wm_thread_samples_read(struct wm_profile *profile, unsigned keys,
			   struct wm_thread_samples *thread_samples, struct wm_error *err)
{
	*thread_samples = (struct wm_thread_samples){ profile, { keys } };

	int rc = wm_export_need_times(profile, err)
			 ?: wm_timeline_read(profile, &thread_samples->timeline, err);

	if (rc == 0)
		rc = name_stacks(thread_samples);

	wm_vec_each(track, &thread_samples->timeline.tracks)
		rc = rc ?: take_track(thread_samples, track);
	return rc;
}

static int take_sums(struct wm_thread_samples *thread_samples)
{
	const struct wm_call_tree *tree = &thread_samples->tree;
	uint32_t event = 0;

	for (struct wm_tree_walk walk = { tree, WM_TREE_ROOT }; wm_tree_walk_next(&walk);) {
		if (walk.leaving || walk.depth == 0)
			continue;
		if (walk.depth == 1) {
			const struct wm_context_key *thread = wm_node_context(tree, walk.node);

			event = thread->event;
			if (!wm_vec_push(&thread_samples->thread_logs,
					 (struct wm_thread_log){ thread->pid, thread->tid,
								 thread->comm }))
				return -ENOMEM;
		}

		struct wm_point point = { 0, wm_node_self(tree, walk.node), walk.node, event };

		if (wm_weighs(point.weight) &&
		    !wm_vec_push(&wm_vec_last(&thread_samples->thread_logs)->points, point))
			return -ENOMEM;
	}
	return 0;
}

int wm_thread_samples_measure(struct wm_profile *profile, unsigned keys,
			      struct wm_thread_samples *thread_samples, struct wm_error *err)
{
	if (wm_profile_measure(profile) == WM_MEASURE_CPU && wm_export_has_times(profile))
		return wm_thread_samples_read(profile, keys, thread_samples, err);
	*thread_samples = (struct wm_thread_samples){ profile };
	return wm_profile_summarise(profile, keys | WM_BY(COMM) | WM_BY(PID) | WM_BY(TID),
				    &thread_samples->tree, err)
		       ?: take_sums(thread_samples);
}

const struct wm_event *wm_thread_samples_keep_main_event(struct wm_thread_samples *thread_samples)
{
	struct wm_event_choice choice = {};

	wm_vec_each(thread_log, &thread_samples->thread_logs)
		wm_vec_each(point, &thread_log->points)
			wm_event_choice_offer(&choice, thread_samples->profile, point->event);

	uint32_t event = wm_event_choice_settle(&choice, thread_samples->profile);

	wm_vec_each(thread_log, &thread_samples->thread_logs)
		wm_vec_keep(point, &thread_log->points, point->event == event);
	return event == WM_NONE ? NULL
				: &wm_profile_header(thread_samples->profile)->events.items[event];
}

uint64_t wm_thread_samples_wall_time(const struct wm_thread_samples *thread_samples)
{
	struct wm_clock_pair clock = wm_profile_header(thread_samples->profile)->clock;
	uint64_t begin = thread_samples->timeline.begin;

	return clock.wall_time && begin ? clock.wall_time + begin - clock.sample_time : 0;
}

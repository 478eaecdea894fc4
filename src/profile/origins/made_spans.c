#include "profile/origins/made_spans.h"

/* A thread that sleeps so often for the world outside, and more often than it starts tasks, serves.
 */
enum { SLEEPS_OF_A_SERVER = 100, SLEEPS_FOR_A_TASK = 10 };

static int add_span(struct wm_timeline *timeline, uint32_t site, uint32_t thread, uint64_t begin,
		    uint64_t end)
{
	const struct wm_track *track = &timeline->tracks.items[thread];
	struct wm_window time = wm_timeline_clip(timeline, begin, end);

	if (time.begin == time.end)
		return 0;
	return wm_signposts_make_span(
		&timeline->profile->signposts, site,
		(struct wm_emitter_key){ track->pid, track->tid, track->name }, time.begin,
		time.end);
}

static bool sleeps(const struct wm_states *states, const struct wm_stretch *shape)
{
	return shape->state == WM_STATE_BLOCKED &&
	       !(shape->object && states->objects.items[shape->object - 1].key.kind == WM_ON_DISK);
}

static int add_busy_spans(struct wm_timeline *timeline, uint32_t site, uint32_t thread)
{
	const struct wm_states *states = wm_profile_states(timeline->profile);
	uint64_t begin = 0, end = 0;
	int rc = 0;

	wm_each_chosen_stretch(at, timeline, &timeline->tracks.items[thread]) {
		if (at.begin > end || sleeps(states, at.shape)) {
			rc = rc ?: add_span(timeline, site, thread, begin, end);
			begin = sleeps(states, at.shape) ? at.end : at.begin;
		}
		end = at.end;
	}
	return rc ?: add_span(timeline, site, thread, begin, end);
}

int wm_timeline_make_busy_spans(struct wm_timeline *timeline, struct wm_error *err)
{
	struct wm_profile *profile = timeline->profile;
	uint32_t site = wm_signposts_begin_making(&profile->signposts, WM_BUSY_NAME);
	int rc = site ? wm_timeline_need_switches(timeline, err) : -ENOMEM;

	for (uint32_t thread = 0; rc == 0 && thread < timeline->tracks.count; thread++)
		rc = add_busy_spans(timeline, site, thread);
	rc = rc ?: wm_profile_select_signposts(profile);
	wm_vec_each(span, &profile->signposts.spans)
		span->arg = (uint64_t)(span - profile->signposts.spans.items) + 1;
	return rc;
}

/* Within the chosen time; 0 if it is never seen then. */
static uint64_t last_seen(const struct wm_timeline *timeline, uint32_t thread)
{
	uint64_t end = 0;

	wm_each_chosen_stretch(at, timeline, &timeline->tracks.items[thread])
		end = at.end;
	return WM_MIN(end, timeline->chosen.end);
}

/* Of the command's process, the thread that is seen last. */
static uint32_t last_thread(const struct wm_timeline *timeline, uint32_t command)
{
	const struct wm_track *tracks = timeline->tracks.items;
	uint64_t latest = last_seen(timeline, command);
	uint32_t last = command;

	for (uint32_t thread = 0; thread < timeline->tracks.count; thread++) {
		uint64_t seen =
			tracks[thread].pid == tracks[command].pid ? last_seen(timeline, thread) : 0;

		if (seen > latest) {
			latest = seen;
			last = thread;
		}
	}
	return last;
}

int wm_timeline_make_elapsed_span(struct wm_timeline *timeline, struct wm_error *err)
{
	const struct wm_states *states = wm_profile_states(timeline->profile);
	uint32_t site = wm_signposts_begin_making(&timeline->profile->signposts, WM_ELAPSED_NAME);
	int rc = site ? wm_timeline_need_switches(timeline, err) : -ENOMEM;

	if (rc < 0)
		return rc;
	if (!states->command_began)
		return wm_fail(
			err, ENODATA,
			"no command starts in it; for a process that was running, try --busy");

	uint32_t last = last_thread(timeline, states->command);

	rc = add_span(timeline, site, last, states->command_began, last_seen(timeline, last));
	return rc < 0 || timeline->profile->signposts.spans.count
		       ? rc
		       : wm_fail(err, ENODATA, "it has no switches of its command");
}

bool wm_timeline_is_of_a_job(const struct wm_timeline *timeline)
{
	const struct wm_states *states = wm_profile_states(timeline->profile);
	uint64_t most =
		WM_MAX((uint64_t)SLEEPS_OF_A_SERVER, states->instances.count * SLEEPS_FOR_A_TASK);

	wm_vec_each(track, &timeline->tracks) {
		uint64_t count = 0;

		wm_each_chosen_stretch(at, timeline, track)
			count += sleeps(states, at.shape) &&
				 !wm_waker_is_thread(at.shape->waker.thread);
		if (count >= most)
			return false;
	}
	return states->command_began;
}

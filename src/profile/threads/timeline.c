#include "profile/threads/timeline.h"

#include "profile/threads/follow.h"

void wm_timeline_free(struct wm_timeline *timeline)
{
	wm_vec_each(track, &timeline->tracks) {
		wm_vec_free(&track->samples);
		wm_vec_free(&track->sums);
		wm_vec_free(&track->ops);
		wm_vec_free(&track->unknown);
		wm_stretch_list_free(&track->stretches);
		wm_stretch_list_free(&track->unfiltered);
	}
	wm_vec_free(&timeline->tracks);
	wm_table_free(&timeline->shapes);
	wm_vec_free(&timeline->losses);
}

static void widen(struct wm_timeline *timeline, uint64_t begin, uint64_t end)
{
	timeline->begin = timeline->end ? WM_MIN(timeline->begin, begin) : begin;
	timeline->end = WM_MAX(timeline->end, end);
}

static struct wm_track *track_of(struct wm_timeline *timeline, uint32_t instance)
{
	return instance != WM_NONE && wm_vec_extend_to(&timeline->tracks, (size_t)instance + 1)
		       ? &timeline->tracks.items[instance]
		       : NULL;
}

static int keep_stretch(void *context, uint32_t instance, const struct wm_stretch *stretch)
{
	struct wm_timeline *timeline = context;
	struct wm_track *track = track_of(timeline, instance);
	struct wm_window window = { NULL, stretch->begin, stretch->end };

	if (!track)
		return -ENOMEM;
	if (stretch->state == WM_STATE_UNKNOWN)
		return wm_vec_push(&track->unknown, window) ? 0 : -ENOMEM;
	widen(timeline, stretch->begin, stretch->end);
	return wm_stretch_list_add(&track->stretches, &timeline->shapes, stretch);
}

static int keep_unfiltered(void *context, uint32_t instance, const struct wm_stretch *stretch)
{
	struct wm_timeline *timeline = context;
	struct wm_track *track = track_of(timeline, instance);

	if (!track)
		return -ENOMEM;
	return stretch->state == WM_STATE_UNKNOWN
		       ? 0
		       : wm_stretch_list_add(&track->unfiltered, &timeline->shapes, stretch);
}

static int keep_op(struct wm_profile *profile, struct wm_track *track, const struct wm_item *item,
		   uint64_t end)
{
	const struct wm_thread *thread = item->thread;
	struct wm_kept_op kept = { end - WM_MIN(end, wm_op_duration(item->op)), end,
				   profile->op_totals.last_row };

	if (!wm_vec_push(&track->ops, kept))
		return -ENOMEM;
	return wm_signposts_add_op(
		&profile->signposts, item->op, end,
		(struct wm_emitter_key){ thread->pid, thread->key, thread->name }, item->stack);
}

static int keep_sample(struct wm_timeline *timeline, const struct wm_item *item)
{
	const struct wm_sample *sample = &item->entry.record.sample;
	struct wm_profile *profile = timeline->profile;
	struct wm_track *track =
		track_of(timeline, wm_states_instance(&profile->states, item->thread));
	struct wm_kept_sample kept = { sample->time, item->weight, item->stack,
				       (uint16_t)item->event, (int16_t)sample->cpu };

	if (!track)
		return -ENOMEM;
	if (wm_event_is_off_cpu(&profile->header->events.items[item->event]))
		return 0;
	/* A damaged recording may break the order that searches rely on. */
	if (track->samples.count)
		kept.time = WM_MAX(kept.time, wm_vec_last(&track->samples)->time);
	widen(timeline, kept.time, kept.time);

	uint64_t sum = wm_profile_weight(profile, item).samples;

	if (sum > 1 && !(wm_vec_extend_to(&track->sums, track->samples.count) &&
			 wm_vec_push(&track->sums, sum)))
		return -ENOMEM;
	if (!wm_vec_push(&track->samples, kept))
		return -ENOMEM;
	return item->op ? keep_op(profile, track, item, kept.time) : 0;
}

static int keep_if_loss(struct wm_timeline *timeline, const struct wm_record *record)
{
	if (record->header.type != WM_RECORD_LOST || !record->sample.time)
		return 0;

	struct wm_kept_loss loss = { record->sample.time, record->lost.count };

	return wm_vec_push(&timeline->losses, loss) ? 0 : -ENOMEM;
}

static bool add_emitter(struct wm_states *states, const struct wm_emitter_key *emitter)
{
	struct wm_thread thread = { emitter->tid, emitter->pid, emitter->comm };

	return wm_states_instance_at(states, thread.key, 0) != WM_NONE ||
	       wm_states_instance(states, &thread) != WM_NONE;
}

/* A thread may have left nothing but signposts or allocations. */
static int add_emitters(struct wm_timeline *timeline)
{
	struct wm_profile *profile = timeline->profile;
	const struct wm_signposts *signposts = &profile->signposts;

	wm_vec_each(emitter, &signposts->emitters)
		if (!add_emitter(&profile->states, &emitter->key))
			return -ENOMEM;
	wm_vec_each(emitter, &profile->heap.emitters)
		if (!add_emitter(&profile->states, &emitter->key))
			return -ENOMEM;
	if (profile->filtered)
		wm_profile_select_blocks(profile);
	wm_vec_each(block, &profile->heap.blocks)
		widen(timeline, block->begin, block->begin);
	wm_vec_each(span, &signposts->spans)
		widen(timeline, span->begin, span->end);
	wm_vec_each(mark, &signposts->marks)
		widen(timeline, mark->time, mark->time);
	wm_vec_each(value, &signposts->counters)
		widen(timeline, value->time, value->time);
	return 0;
}

static int name_tracks(struct wm_timeline *timeline)
{
	const struct wm_states *states = &timeline->profile->states;

	wm_vec_each(instance, &states->instances) {
		struct wm_track *track =
			track_of(timeline, wm_table_id(&states->instances, instance));

		if (!track)
			return -ENOMEM;
		track->pid = instance->pid;
		track->tid = instance->tid;
		track->name = instance->name;
	}
	return 0;
}

void wm_timeline_begin(struct wm_profile *profile, struct wm_timeline *timeline)
{
	*timeline = (struct wm_timeline){ profile };
	profile->signposts.wanted |= WM_SIGNPOSTS_KEEP;
	wm_profile_follow_states(profile, keep_stretch, timeline);
	wm_profile_follow_unfiltered(profile, keep_unfiltered);
}

int wm_timeline_add_sample(struct wm_timeline *timeline, int32_t tid, struct wm_kept_sample sample)
{
	uint32_t thread = wm_states_instance_at(&timeline->profile->states, tid, sample.time);
	struct wm_track *track =
		thread < timeline->tracks.count ? &timeline->tracks.items[thread] : NULL;

	if (track && track->samples.count)
		sample.time = WM_MAX(sample.time, wm_vec_last(&track->samples)->time);
	return !track || wm_vec_push(&track->samples, sample) ? 0 : -ENOMEM;
}

int wm_timeline_end(struct wm_timeline *timeline)
{
	const struct wm_profile *profile = timeline->profile;

	timeline->cpu_event = wm_profile_cpu_event(profile);
	timeline->chosen = profile->start_time ? (struct wm_window){ NULL, profile->window_start,
								     profile->window_end }
					       : (struct wm_window){ .end = UINT64_MAX };
	return add_emitters(timeline) ?: name_tracks(timeline);
}

int wm_timeline_read(struct wm_profile *profile, struct wm_timeline *timeline, struct wm_error *err)
{
	const struct wm_item *item;
	int rc = 0;

	wm_timeline_begin(profile, timeline);
	profile->options.losses = true;
	while (rc == 0 && (rc = wm_profile_next(profile, &item, err)) > 0)
		rc = item->is_sample ? keep_sample(timeline, item)
				     : keep_if_loss(timeline, &item->entry.record);
	return rc ?: wm_timeline_end(timeline);
}

bool wm_timeline_foreign_waker(struct wm_timeline *timeline, const char *name, uint32_t *waker)
{
	struct wm_states *states = &timeline->profile->states;

	for (*waker = WM_INTERRUPT; *waker != WM_NO_WAKER; ++*waker)
		if (strcmp(name, wm_foreign_waker_name(states, *waker)) == 0)
			return true;
	return (*waker = wm_states_outsider(states, 0, name)) != WM_NO_WAKER;
}

uint32_t wm_timeline_thread_of(const struct wm_timeline *timeline, uint32_t emitter, uint64_t time)
{
	const struct wm_profile *profile = timeline->profile;

	if (emitter == WM_NONE)
		return WM_NONE;
	return wm_states_instance_at(&profile->states,
				     wm_signposts_emitter(&profile->signposts, emitter)->tid, time);
}

struct wm_stretch_cursor wm_timeline_stretch_at(const struct wm_timeline *timeline, uint32_t thread,
						uint64_t time)
{
	struct wm_stretch_cursor at = wm_stretch_list_seek(
		&timeline->tracks.items[thread].stretches, &timeline->shapes, time);

	return at.begin <= time ? at : (struct wm_stretch_cursor){};
}

uint64_t wm_timeline_cpu_time(const struct wm_timeline *timeline,
			      const struct wm_kept_sample *sample)
{
	if (sample->event != timeline->cpu_event)
		return 0;
	return wm_sample_cpu_time(&timeline->profile->header->events.items[sample->event].attr,
				  sample->weight);
}

int wm_timeline_need_switches(const struct wm_timeline *timeline, struct wm_error *err)
{
	return wm_profile_states(timeline->profile)->has_switches
		       ? 0
		       : wm_fail(err, ENODATA,
				 "it has no waits: record without --no-waits, or give perf record "
				 "--switch-events");
}

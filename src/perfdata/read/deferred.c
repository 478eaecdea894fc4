#include "perfdata/read/deferred.h"

void wm_deferred_free(struct wm_deferred *deferred)
{
	wm_vec_each(thread, &deferred->threads)
		wm_queued_free(&thread->samples);
	wm_table_free(&deferred->threads);
	wm_queued_free(&deferred->ready);
	wm_vec_free(&deferred->user_frames);
	wm_vec_free(&deferred->chain);
}

bool wm_deferred_hold(struct wm_deferred *deferred, int32_t tid, const struct wm_queued *sample)
{
	struct wm_held_samples *thread = wm_table_put(&deferred->threads, &tid);
	struct wm_queued copy = *sample;
	void *data = thread ? malloc(sample->size) : NULL;

	copy.data = data;
	copy.owned = true;
	if (!data || !wm_vec_push(&thread->samples, copy)) {
		free(data);
		return false;
	}
	memcpy(data, sample->data, sample->size);
	deferred->held_bytes += sample->size;
	return true;
}

static bool make_ready(struct wm_deferred *deferred, struct wm_held_samples *thread)
{
	if (!wm_vec_append(&deferred->ready, thread->samples.items, thread->samples.count))
		return false;
	wm_vec_each(sample, &thread->samples)
		deferred->held_bytes -= sample->size;
	wm_vec_free(&thread->samples);
	wm_table_remove(&deferred->threads, thread);
	return true;
}

bool wm_deferred_arrive(struct wm_deferred *deferred, const struct wm_record *record)
{
	struct wm_held_samples *thread = wm_table_get(&deferred->threads, &record->sample.tid);
	struct wm_words frames = record->sample.callchain;

	if (!thread)
		return true;
	deferred->cookie = record->cookie;
	deferred->user_frames.count = 0;
	return wm_vec_append(&deferred->user_frames, frames.items, frames.count) &&
	       make_ready(deferred, thread);
}

bool wm_deferred_give_up(struct wm_deferred *deferred)
{
	deferred->user_frames.count = 0;
	while (deferred->threads.count)
		if (!make_ready(deferred, wm_vec_last(&deferred->threads)))
			return false;
	return true;
}

const struct wm_queued *wm_deferred_pop(struct wm_deferred *deferred)
{
	if (deferred->given < deferred->ready.count)
		return &deferred->ready.items[deferred->given++];
	wm_queued_free(&deferred->ready);
	deferred->given = 0;
	return NULL;
}

bool wm_deferred_complete(struct wm_deferred *deferred, struct wm_sample *sample)
{
	struct wm_words own = sample->callchain;
	wm_u64_vec *chain = &deferred->chain, *user = &deferred->user_frames;
	bool arrived = user->count && own.items[own.count - 1] == deferred->cookie;

	chain->count = 0;
	if (!wm_vec_append(chain, own.items, own.count - 2) || !wm_vec_push(chain, WM_CONTEXT_USER))
		return false;
	/* User frames that never came leave the mark of a cut stack. */
	if (!(arrived ? wm_vec_append(chain, user->items, user->count) : wm_vec_push(chain, 0)))
		return false;
	sample->callchain = (struct wm_words){ chain->items, chain->count };
	return true;
}

#include "record/waits/busy_watch.h"

#include <errno.h>

static int begin(struct wm_busy_watch *watch, int32_t tid, uint64_t time)
{
	struct wm_busy_thread *thread = wm_table_put(&watch->threads, &tid);

	if (thread && !thread->since)
		thread->since = time;
	return thread ? 0 : -ENOMEM;
}

static void end(struct wm_busy_watch *watch, int32_t tid, uint64_t time)
{
	struct wm_busy_thread *thread = wm_table_get(&watch->threads, &tid);

	if (!thread)
		return;
	if (thread->waits_for_disk) {
		thread->waits_for_disk = false;
		return;
	}
	if (time - thread->since >= watch->longest)
		watch->fired = watch->fired ?: time;
	wm_table_remove(&watch->threads, thread);
}

/* After a gap in the switches, a thread may have slept unseen. */
static int forget_all(struct wm_busy_watch *watch)
{
	wm_table_free(&watch->threads);
	return 0;
}

int wm_busy_watch_note(struct wm_busy_watch *watch, const struct wm_record *record,
		       struct wm_wait_note note)
{
	struct wm_busy_thread *thread = wm_table_get(&watch->threads, &record->sample.tid);

	if (note.kind == WM_WAIT_DETAIL && !(note.value & WM_DETAIL_SWITCHES))
		return forget_all(watch);
	if (thread && note.kind == WM_WAIT_ON)
		thread->waits_for_disk = note.extra == WM_ON_DISK;
	return 0;
}

int wm_busy_watch_follow(struct wm_busy_watch *watch, const struct wm_record *record)
{
	const struct wm_sample *sample = &record->sample;

	if (record->header.type == WM_RECORD_LOST)
		return forget_all(watch);
	if (record->header.type == WM_RECORD_EXIT)
		end(watch, record->task.tid, sample->time);
	if (!watch->longest || !wm_is_switch(record->header) || sample->tid <= 0)
		return 0;
	if (!(record->header.misc & WM_MISC_SWITCH_OUT))
		return begin(watch, sample->tid, sample->time);
	if (!(record->header.misc & WM_MISC_SWITCH_OUT_PREEMPT))
		end(watch, sample->tid, sample->time);
	return 0;
}

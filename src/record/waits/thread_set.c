#include "record/waits/thread_set.h"

#include "base/os/proc.h"

void wm_thread_set_free(struct wm_thread_set *followed)
{
	wm_table_free(&followed->threads);
}

static int note(struct wm_thread_set *followed, struct wm_thread_set_entry news)
{
	struct wm_thread_set_entry *thread = wm_table_get(&followed->threads, &news.key);
	bool is_latest = !thread || news.time >= thread->time;

	/* A birth and its exit cancel out, whichever is read first. */
	if (thread && thread->exited != news.exited && news.exited == is_latest) {
		wm_table_remove(&followed->threads, thread);
	} else if (is_latest) {
		thread = wm_table_put(&followed->threads, &news.key);
		if (!thread)
			return -ENOMEM;
		*thread = news;
	}
	return 0;
}

int wm_thread_set_add(struct wm_thread_set *followed, const wm_u64_vec *tids)
{
	struct wm_proc_status status;
	int rc = 0;

	wm_vec_each(tid, tids)
		if (rc == 0 && wm_proc_read_status((int32_t)*tid, &status) == 0)
			rc = note(followed,
				  (struct wm_thread_set_entry){ (int32_t)*tid, status.pid });
	return rc;
}

void wm_thread_set_forget(struct wm_thread_set *followed, int32_t tid)
{
	struct wm_thread_set_entry *thread = wm_table_get(&followed->threads, &tid);

	if (thread)
		wm_table_remove(&followed->threads, thread);
}

int wm_thread_set_apply(struct wm_thread_set *followed, const struct wm_target_options *options,
			const struct wm_record *record)
{
	const struct wm_task *task = &record->task;
	uint64_t time = record->sample.time;
	bool exits = record->header.type == WM_RECORD_EXIT;

	/* The parent's events tell of a birth even if the child does not get them. */
	if (!exits && (options->no_inherit || (options->threads_only && task->pid != task->ppid)))
		return 0;
	return note(followed, (struct wm_thread_set_entry){ task->tid, task->pid, time, exits });
}

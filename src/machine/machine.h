/* The processes, threads and mappings of a recorded machine, as of the last record applied. */
#pragma once

#include "machine/tasks.h"

/* Free the machine even on failure. */
int wm_machine_init(struct wm_machine *machine);
void wm_machine_free(struct wm_machine *machine);

/* Records must come in time order. Those that change nothing are ignored. */
int wm_machine_apply(struct wm_machine *machine, const struct wm_record *record);

/* The part of wm_machine_thread for a thread that has not been asked for lately. */
struct wm_thread *wm_machine_seek_thread(struct wm_machine *machine, int32_t pid, int32_t tid);

/* Creates the thread if it is new; NULL when memory runs out. Lasts until the next change. */
WM_INLINE struct wm_thread *wm_machine_thread(struct wm_machine *machine, int32_t pid, int32_t tid)
{
	uint32_t *guess =
		&machine->likely_threads[(uint32_t)tid % WM_COUNT(machine->likely_threads)];
	struct wm_thread *thread =
		*guess < machine->threads.count ? &machine->threads.items[*guess] : NULL;

	if (wm_likely(thread && thread->key == tid && thread->pid == pid))
		return thread;
	thread = wm_machine_seek_thread(machine, pid, tid);
	*guess = thread ? wm_table_id(&machine->threads, thread) : 0;
	return thread;
}

/* The path of a cgroup, or NULL if no record has given it. */
const char *wm_machine_cgroup(const struct wm_machine *machine, uint64_t id);
/* The latest process with this pid, or NULL. */
struct wm_process *wm_machine_process(const struct wm_machine *machine, int32_t pid);

/*
 * Whether a file has been mapped at any of these addresses after a time. Generated code does not
 * count: its mappings are told anew as they grow, and its names go by time.
 */
bool wm_machine_has_remapped(const struct wm_machine *machine, const struct wm_process *process,
			     struct wm_words addresses, uint64_t time);

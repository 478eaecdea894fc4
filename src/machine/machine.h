/* The processes, threads and mappings of a recorded machine, as of the last record applied. */
#pragma once

#include "machine/dso.h"
#include "machine/space.h"

struct wm_process {
	int32_t pid;
	int32_t parent_pid;
	uint64_t born; /* the time of its fork or last exec; 0 for before the recording */
	struct wm_space *space;
	uint32_t jit_dso; /* WM_NONE until it has generated code */
	uint32_t threads; /* that refer to it */
	uint32_t live_threads;
};

struct wm_thread {
	int32_t key; /* tid */
	int32_t pid;
	const char *name; /* interned in the machine's thread_names */
	bool named;       /* else the name is made up, as in ":1234" */
	bool exited;
	struct wm_process *process;
	const char *cgroup; /* as of its latest sample; NULL if that did not say */
};

/* A thread is still sampled for a moment after its EXIT, so the latest to exit are kept. */
enum { WM_KEPT_EXITS = 2048 };

struct wm_machine {
	struct wm_dsos dsos;
	struct wm_space *kernel;
	WM_TABLE(struct wm_thread) threads;
	WM_TABLE(struct wm_process_entry {
		int32_t key; /* pid; an entry has its latest process */
		struct wm_process *process;
	}) processes;
	WM_TABLE(struct wm_cgroup {
		uint64_t key;     /* its id */
		const char *path; /* interned like a thread's name */
	}) cgroups;
	struct wm_strings thread_names;
	int32_t exits[WM_KEPT_EXITS];
	uint64_t exit_count;
	uint64_t last_version; /* each change of any space gives it a new version */
};

/* Free the machine even on failure. */
int wm_machine_init(struct wm_machine *machine);
void wm_machine_free(struct wm_machine *machine);

/* Records must come in time order. Those that change nothing are ignored. */
int wm_machine_apply(struct wm_machine *machine, const struct wm_record *record);

/* Creates the thread if it is new; NULL when memory runs out. Lasts until the next change. */
struct wm_thread *wm_machine_thread(struct wm_machine *machine, int32_t pid, int32_t tid);

/* The same, but quicker if the thread is the one whose id is in *guess, which is then updated. */
WM_INLINE struct wm_thread *wm_machine_likely_thread(struct wm_machine *machine, int32_t pid,
						     int32_t tid, uint32_t *guess)
{
	struct wm_thread *thread =
		*guess < machine->threads.count ? &machine->threads.items[*guess] : NULL;

	if (wm_likely(thread && thread->key == tid && thread->pid == pid))
		return thread;
	thread = wm_machine_thread(machine, pid, tid);
	*guess = thread ? wm_table_id(&machine->threads, thread) : 0;
	return thread;
}

/* The path of a cgroup, or NULL if no record has given it. */
const char *wm_machine_cgroup(const struct wm_machine *machine, uint64_t id);
/* The latest process with this pid, or NULL. */
struct wm_process *wm_machine_process(const struct wm_machine *machine, int32_t pid);

static inline const struct wm_dso *wm_machine_dso(const struct wm_machine *machine, uint32_t id)
{
	return &machine->dsos.all.items[id];
}

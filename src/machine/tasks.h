/* The processes and threads of a machine, and what they have mapped. */
#pragma once

#include "machine/dso.h"
#include "machine/space.h"

struct wm_process {
	int32_t pid;
	int32_t parent_pid;
	uint64_t born; /* the time of its fork or last exec; 0 for before the recording */
	struct wm_space *space;
	uint32_t jit_dso;     /* WM_NONE until it has generated code */
	uint32_t program_dso; /* the first file whose code it mapped; 0 until then */
	uint32_t threads;     /* that refer to it */
	uint32_t live_threads;
	bool has_vm; /* while recording: a language's runtime takes part in unwinding it */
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
	uint32_t likely_threads[64]; /* in that, by the low bits of a tid */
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

static inline const struct wm_dso *wm_machine_dso(const struct wm_machine *machine, uint32_t id)
{
	return &machine->dsos.all.items[id];
}

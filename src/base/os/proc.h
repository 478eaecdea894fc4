/* What /proc says about a running task. */
#pragma once

#include <sys/types.h>

#include "base/os/access.h"
#include "base/vec.h"

struct wm_proc_status {
	int32_t pid; /* of the task's process */
	int32_t parent_pid;
	int32_t own_pid;                   /* the process's pid in its own namespace */
	int32_t own_tid;                   /* the task's, likewise */
	struct wm_credentials credentials; /* the effective ones, or the real if those are root's */
	uint32_t seccomp_mode;
	uint32_t seccomp_filters; /* before Linux 5.9, at most 1 */
	bool no_new_privileges;
};

int wm_proc_read_status(int32_t tid, struct wm_proc_status *status);

/* A path descriptor of the task's root directory if it sees other files than we do; else -1. */
int wm_proc_open_other_root(int32_t tid);

/* Whether we are in any but the machine's first, as in a container. */
bool wm_proc_in_pid_namespace(void);
bool wm_proc_in_user_namespace(void);

/* These two append. */
int wm_proc_list_processes(wm_u64_vec *pids);
int wm_proc_list_threads(int32_t pid, wm_u64_vec *tids);

struct wm_proc_times {
	bool ended;    /* only its exit status is left */
	uint64_t user; /* nanoseconds, with the children that it has waited for */
	uint64_t system;
};

/* Of the whole process. */
int wm_proc_read_times(int32_t pid, struct wm_proc_times *times);

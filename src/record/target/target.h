/* Whom a recording follows: a command, tasks that run already, a cgroup, or whole CPUs. */
#pragma once

#include "perfdata/layout/trailer.h"
#include "record/options.h"

struct wm_target {
	const struct wm_target_options *options;
	pid_t command; /* 0 if there is none, or if it only sets the length of the recording */
	struct wm_credentials user; /* that the command runs as, if that is another than ours */
	bool cpu_wide;
	int cgroup; /* a descriptor, or -1 */
	wm_u32_vec online_cpus;
	wm_u32_vec cpus;
	wm_u64_vec processes;      /* that the options name, or whose threads they name */
	wm_u64_vec descendants;    /* of the processes named by -p, as they have been found */
	size_t hidden_descendants; /* that we may not record */
	struct wm_cpu_time time_at_start;
};

#define WM_NO_TARGET ((struct wm_target){ .cgroup = -1 })

/* Free it even on failure. */
int wm_target_find(struct wm_target *target, const struct wm_target_options *options, pid_t command,
		   struct wm_error *err);
void wm_target_free(struct wm_target *target);

/* Adds the processes that were born since the last search. */
int wm_target_find_descendants(struct wm_target *target);

/*
 * Both append what there is now: threads to open events on, and processes that were there before.
 */
int wm_target_list_threads(const struct wm_target *target, wm_u64_vec *tids);
int wm_target_list_running(const struct wm_target *target, wm_u64_vec *pids);

/* Whether all the tasks that the options name have ended. False if they name none. */
bool wm_target_has_ended(const struct wm_target *target);

/* What whole processes have used since the first of these; zeros where that cannot be told. */
void wm_target_start_clock(struct wm_target *target);
struct wm_cpu_time wm_target_cpu_time(struct wm_target *target);

/*
 * The cgroup hierarchy that perf events follow: version 1's perf_event if it is mounted, else
 * version 2.
 */
#pragma once

#include "base/error.h"
#include "base/vec.h"
#include "record/synthesize.h"

/* name is a path in that hierarchy, or the cgroup's directory. Returns a descriptor. */
int wm_cgroup_open(const char *name, struct wm_error *err);
/* For good: a new cgroup at the same path is another one. */
bool wm_cgroup_is_removed(int cgroup);
/* Appends the processes in it and in the cgroups below it. */
int wm_cgroup_list_processes(int cgroup, wm_u64_vec *pids);
/* Synthesizes a CGROUP record for each one that exists. */
int wm_cgroups_describe(struct wm_record_sink sink);

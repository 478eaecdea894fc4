#include "record/target/sandbox.h"

#include <linux/seccomp.h>

#include "base/os/proc.h"

enum { MAX_GENERATIONS = 64 };

uint32_t wm_seccomp_filters_of(int32_t tid)
{
	struct wm_proc_status status;

	return wm_proc_read_status(tid, &status) == 0 ? status.seccomp_filters : 0;
}

bool wm_process_is_in_strict_mode(int32_t pid)
{
	struct wm_proc_status status;

	return wm_proc_read_status(pid, &status) == 0 && status.seccomp_mode == SECCOMP_MODE_STRICT;
}

/*
 * A container's runtime installs one filter, which only returns errors, on the first process in the
 * container's pid namespace. A program that confines itself must first renounce new privileges.
 */
static bool has_only_containers_filter(const struct wm_proc_status *thread, uint32_t ours)
{
	struct wm_proc_status first = *thread, parent;

	if (thread->own_pid == thread->pid || thread->seccomp_filters > ours + 1)
		return false;
	for (int i = 0;
	     i < MAX_GENERATIONS && wm_proc_read_status(first.parent_pid, &parent) == 0 &&
	     parent.own_pid != parent.pid;
	     i++)
		first = parent;
	return first.seccomp_filters == thread->seccomp_filters &&
	       (first.pid != thread->pid || !thread->no_new_privileges);
}

bool wm_thread_is_sandboxed(int32_t tid)
{
	struct wm_proc_status status;

	if (wm_proc_read_status(tid, &status) < 0 || status.seccomp_mode == SECCOMP_MODE_DISABLED)
		return false;

	/* Filters that we have too are those of the container that we share. */
	uint32_t ours = wm_seccomp_filters_of(getpid());

	return status.seccomp_mode == SECCOMP_MODE_STRICT ||
	       (status.seccomp_filters > ours && !has_only_containers_filter(&status, ours));
}

bool wm_process_is_sandboxed(int32_t pid)
{
	WM_AUTO_VEC wm_u64_vec tids = {};

	wm_proc_list_threads(pid, &tids);
	wm_vec_each(tid, &tids)
		if (wm_thread_is_sandboxed((int32_t)*tid))
			return true;
	return false;
}

#include "record/signposts/admitted.h"

#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "base/os/clock.h"
#include "base/os/proc.h"

enum { MAX_GENERATIONS = 64 };

struct wm_admitted *wm_admit(struct wm_admitted_set *set, int32_t pid)
{
	size_t before = set->all.count;
	struct wm_admitted *process = wm_table_put(&set->all, &pid);

	if (process && set->all.count > before)
		process->old_limit = RLIM_INFINITY;
	if (process)
		process->found_dead = process->own_pid = 0;
	return process;
}

bool wm_is_admitted(struct wm_admitted_set *set, int32_t pid)
{
	struct wm_proc_status status = { .parent_pid = pid };

	for (int i = 0; i < MAX_GENERATIONS; i++) {
		if (wm_table_get(&set->all, &status.parent_pid))
			return i == 0 || wm_admit(set, pid);
		if (wm_proc_read_status(status.parent_pid, &status) < 0)
			break;
	}
	return false;
}

static ino_t pid_namespace_of(int32_t pid)
{
	struct stat status;
	char path[40];

	snprintf(path, sizeof(path), "/proc/%d/ns/pid", pid);
	return stat(path, &status) == 0 ? status.st_ino : 0;
}

static int32_t own_pid_of(int32_t pid)
{
	struct wm_proc_status status;

	return wm_proc_read_status(pid, &status) == 0 ? status.own_pid : -1;
}

static int32_t search_namespace(ino_t namespace, int32_t own_pid)
{
	WM_AUTO_VEC wm_u64_vec pids = {};

	wm_proc_list_processes(&pids);
	wm_vec_each(pid, &pids)
		if (pid_namespace_of((int32_t)*pid) == namespace &&
		    own_pid_of((int32_t)*pid) == own_pid)
			return (int32_t)*pid;
	return 0;
}

int32_t wm_find_relative(struct wm_admitted_set *set, int32_t finder, int32_t finders_own_pid,
			 int32_t own_pid)
{
	bool is_foreign = finder != finders_own_pid;

	if (own_pid == finders_own_pid)
		return finder;
	if (!is_foreign && wm_table_get(&set->all, &own_pid))
		return own_pid;

	/* A child that was forked into a new namespace is in neither the finder's nor ours. */
	ino_t namespace = is_foreign ? pid_namespace_of(finder) : 0;

	wm_vec_each(process, &set->all) {
		if (!process->own_pid && !process->found_dead)
			process->own_pid = own_pid_of(process->key);
		if (process->own_pid == own_pid && !process->found_dead &&
		    (!namespace || pid_namespace_of(process->key) == namespace))
			return process->key;
	}
	if (!is_foreign)
		return own_pid;
	return namespace ? search_namespace(namespace, own_pid) : 0;
}

int64_t wm_admitted_clock_offset(struct wm_admitted_set *set, int32_t pid)
{
	wm_clock_offset_of(pid, &set->clock_offset);
	return set->clock_offset;
}

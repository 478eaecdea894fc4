#include "record/target/target.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/os/proc.h"
#include "event/cpus.h"
#include "record/target/cgroups.h"

void wm_target_free(struct wm_target *target)
{
	wm_close_at(&target->cgroup);
	wm_vec_free(&target->online_cpus);
	wm_vec_free(&target->cpus);
	wm_vec_free(&target->processes);
	wm_vec_free(&target->descendants);
}

static int choose_cpus(struct wm_target *target, struct wm_error *err)
{
	const wm_u32_vec *asked = &target->options->cpus;
	int rc = wm_cpus_online(&target->online_cpus);

	if (rc < 0)
		return wm_error_prefix(err, rc, "cannot list the CPUs");
	wm_vec_each(cpu, asked)
		if (!wm_vec_has(&target->online_cpus, *cpu))
			return wm_fail(err, ENODEV, "CPU %u is offline, or does not exist", *cpu);
	wm_vec_each(cpu, &target->online_cpus)
		if ((!asked->count || wm_vec_has(asked, *cpu)) && !wm_vec_push(&target->cpus, *cpu))
			return -ENOMEM;
	return 0;
}

static int add_processes_of(struct wm_target *target, const wm_u64_vec *tasks, const char *what,
			    struct wm_error *err)
{
	struct wm_proc_status status;

	wm_vec_each(task, tasks) {
		if (wm_proc_read_status((int32_t)*task, &status) < 0)
			return wm_fail(err, ESRCH, "there is no %s %" PRId64, what, (int64_t)*task);
		if (!wm_vec_has(&target->processes, (uint64_t)status.pid) &&
		    !wm_vec_push(&target->processes, (uint64_t)status.pid))
			return -ENOMEM;
	}
	return 0;
}

struct child {
	int32_t parent;
	int32_t pid;
};

typedef WM_VEC(struct child) child_vec;

static int by_parent(const void *a, const void *b)
{
	return WM_COMPARE(((const struct child *)a)->parent, ((const struct child *)b)->parent);
}

/* All but the recorder, which may be the child of a shell that it records. */
static int list_children(child_vec *children)
{
	WM_AUTO_VEC wm_u64_vec pids = {};
	struct wm_proc_status status;

	if (wm_proc_list_processes(&pids) == -ENOMEM)
		return -ENOMEM;
	wm_vec_each(pid, &pids)
		if (wm_proc_read_status((int32_t)*pid, &status) == 0 && status.pid != getpid() &&
		    !wm_vec_push(children, (struct child){ status.parent_pid, status.pid }))
			return -ENOMEM;
	wm_vec_sort(children, by_parent);
	return 0;
}

/* The kernel asks the same before it shows a process's program as before it lets us record it. */
static bool is_hidden(int32_t pid)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/exe", pid);
	return readlink(path, &(char){ 0 }, 1) < 0 && errno == EACCES;
}

static int add_descendant(struct wm_target *target, uint64_t pid)
{
	if (wm_vec_has(&target->descendants, pid) || wm_vec_has(&target->options->pids, pid))
		return 0;
	if (is_hidden((int32_t)pid)) {
		target->hidden_descendants++;
		return 0;
	}
	return wm_vec_push(&target->descendants, pid) ? 0 : -ENOMEM;
}

int wm_target_find_descendants(struct wm_target *target)
{
	const struct wm_target_options *options = target->options;
	WM_AUTO_VEC child_vec children = {};
	WM_AUTO_VEC wm_u64_vec parents = {};

	if (!options->pids.count || options->no_inherit || options->threads_only)
		return 0;

	int rc = wm_vec_append(&parents, options->pids.items, options->pids.count)
			 ? list_children(&children)
			 : -ENOMEM;

	target->hidden_descendants = 0;
	/* The bound is for pids that were reused during the listing, which could make a circle. */
	for (size_t next = 0;
	     rc == 0 && next < WM_MIN(parents.count, options->pids.count * (children.count + 1));
	     next++) {
		int32_t parent = (int32_t)parents.items[next];

		for (size_t i = wm_vec_count_up_to(&children, parent, parent - 1);
		     rc == 0 && i < children.count && children.items[i].parent == parent; i++)
			rc = wm_vec_push(&parents, (uint64_t)children.items[i].pid)
				     ? add_descendant(target, (uint64_t)children.items[i].pid)
				     : -ENOMEM;
	}
	return rc;
}

int wm_target_find(struct wm_target *target, const struct wm_target_options *options, pid_t command,
		   struct wm_error *err)
{
	bool names_tasks = options->pids.count || options->tids.count;
	int rc;

	*target = WM_NO_TARGET;
	target->options = options;
	target->cpu_wide =
		options->all_cpus || options->cgroup || (options->cpus.count && !names_tasks);
	target->command = target->cpu_wide || names_tasks ? 0 : command;
	if ((rc = choose_cpus(target, err)) < 0 ||
	    (rc = add_processes_of(target, &options->pids, "process", err)) < 0 ||
	    (rc = add_processes_of(target, &options->tids, "thread", err)) < 0 ||
	    (rc = wm_target_find_descendants(target)) < 0)
		return rc;
	if (options->cgroup)
		rc = target->cgroup = wm_cgroup_open(options->cgroup, err);
	return WM_MIN(rc, 0);
}

int wm_target_list_threads(const struct wm_target *target, wm_u64_vec *tids)
{
	const struct wm_target_options *options = target->options;

	if (target->command && !wm_vec_push(tids, (uint64_t)target->command))
		return -ENOMEM;
	wm_vec_each(pid, &options->pids)
		if (wm_proc_list_threads((int32_t)*pid, tids) == -ENOMEM)
			return -ENOMEM;
	wm_vec_each(pid, &target->descendants)
		if (wm_proc_list_threads((int32_t)*pid, tids) == -ENOMEM)
			return -ENOMEM;
	/* A recorder in its own target would record itself at work, and that again. */
	for (size_t i = tids->count; i-- > 0;)
		if (tids->items[i] == (uint64_t)gettid())
			wm_vec_erase(tids, i, 1);
	return wm_vec_append(tids, options->tids.items, options->tids.count) ? 0 : -ENOMEM;
}

int wm_target_list_running(const struct wm_target *target, wm_u64_vec *pids)
{
	if (target->cgroup >= 0)
		return wm_cgroup_list_processes(target->cgroup, pids);
	if (target->cpu_wide)
		return wm_proc_list_processes(pids);
	return wm_vec_append(pids, target->processes.items, target->processes.count) &&
			       wm_vec_append(pids, target->descendants.items,
					     target->descendants.count)
		       ? 0
		       : -ENOMEM;
}

static bool any_lives(const wm_u64_vec *tasks)
{
	struct wm_proc_times times;

	wm_vec_each(task, tasks)
		if (wm_proc_read_times((int32_t)*task, &times) == 0 && !times.ended)
			return true;
	return false;
}

bool wm_target_has_ended(const struct wm_target *target)
{
	if (target->cgroup >= 0)
		return wm_cgroup_is_removed(target->cgroup);
	return target->processes.count && !any_lives(&target->options->pids) &&
	       !any_lives(&target->options->tids);
}

static bool sum_times(const struct wm_target *target, struct wm_cpu_time *sum)
{
	struct wm_proc_times times;

	*sum = (struct wm_cpu_time){};
	wm_vec_each(pid, &target->processes) {
		if (wm_proc_read_times((int32_t)*pid, &times) < 0)
			return false;
		sum->user += times.user;
		sum->system += times.system;
	}
	/* The time of one that has gone is in its parent's. */
	wm_vec_each(pid, &target->descendants)
		if (wm_proc_read_times((int32_t)*pid, &times) == 0) {
			sum->user += times.user;
			sum->system += times.system;
		}
	return !target->hidden_descendants && !target->options->tids.count &&
	       !target->options->cpus.count && !wm_vec_has(&target->processes, (uint64_t)getpid());
}

void wm_target_start_clock(struct wm_target *target)
{
	sum_times(target, &target->time_at_start);
}

struct wm_cpu_time wm_target_cpu_time(struct wm_target *target)
{
	struct wm_cpu_time now, start = target->time_at_start;

	if (wm_target_find_descendants(target) < 0 || !sum_times(target, &now) ||
	    now.user < start.user || now.system < start.system)
		return (struct wm_cpu_time){};
	return (struct wm_cpu_time){ now.user - start.user, now.system - start.system };
}

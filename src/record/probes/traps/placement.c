#include "record/probes/traps/placement.h"

#include <signal.h>
#include <sys/mman.h>

#include "base/os/clock.h"
#include "base/os/proc.h"

enum { MOST_TRIES = 4 };

static bool goes_by_address(const struct wm_placement *placement)
{
	return placement->traps->ops->go_by_address;
}

/* pid is 0 for all. */
static void unset(struct wm_placement *placement, uint64_t hooks, int32_t pid)
{
	const struct wm_traps *traps = placement->traps;

	wm_vec_keep(trap, &placement->set,
		    !(hooks & WM_BIT(trap->hook)) || (pid && trap->pid != pid) ||
			    (traps->ops->unset(traps->state, trap->fd), false));
}

void wm_placement_free(struct wm_placement *placement)
{
	unset(placement, UINT64_MAX, 0);
	wm_vec_free(&placement->set);
	wm_table_free(&placement->processes);
}

/* Its heirs' traps go with its descriptors, and only those that go by file are set again. */
static void strip(struct wm_placement *placement, struct wm_probed_process *process, uint64_t hooks)
{
	if (process->has_heirs && goes_by_address(placement))
		wm_vec_each(trap, &placement->set)
			if (trap->pid == process->key && hooks & WM_BIT(trap->hook))
				trap->pid = 0;
	unset(placement, hooks, process->key);
	process->has &= ~hooks;
	process->is_due = true;
}

static struct wm_probed_process *add_process(struct wm_placement *placement, int32_t pid)
{
	size_t known = placement->processes.count;
	struct wm_probed_process *process = wm_table_put(&placement->processes, &pid);

	if (process && placement->processes.count > known)
		process->is_due = true;
	return process;
}

int wm_placement_find_processes(struct wm_placement *placement)
{
	const struct wm_target *target = placement->context->target;
	WM_AUTO_VEC wm_u64_vec pids = {};

	if (target->command) {
		struct wm_probed_process *command = add_process(placement, target->command);

		if (command)
			command->awaits_exec = goes_by_address(placement);
		return command ? 0 : -ENOMEM;
	}
	if (wm_target_list_running(target, &pids) == -ENOMEM)
		return -ENOMEM;
	wm_vec_each(pid, &pids)
		if (*pid != (uint64_t)getpid() && !add_process(placement, (int32_t)*pid))
			return -ENOMEM;
	/* No record tells that a process has left a cgroup. */
	wm_vec_each(process, &placement->processes)
		process->has_ended |=
			target->cgroup >= 0 && !wm_vec_has(&pids, (uint64_t)process->key);
	return 0;
}

/* The kernel swaps inherited events among relatives, so a uprobe's heir gets its own too. */
static int follow_fork(struct wm_placement *placement, const struct wm_task *task)
{
	struct wm_probed_process *parent = wm_table_get(&placement->processes, &task->ppid);
	bool inherits = parent && goes_by_address(placement) && task->time > parent->set_at;
	uint64_t inherited = inherits ? parent->has : 0;

	if (inherited)
		parent->has_heirs = true;

	struct wm_probed_process *child = add_process(placement, task->pid);

	if (!child)
		return -ENOMEM;
	if (child->set_at < task->time) {
		strip(placement, child, UINT64_MAX);
		*child = (struct wm_probed_process){ task->pid, inherited, task->time,
						     .is_due = true };
	}
	return 0;
}

/* A library that is loaded again may be somewhere else. */
static void follow_mapping(struct wm_placement *placement, struct wm_probed_process *process,
			   const struct wm_record *record)
{
	wm_vec_each(hook, &placement->plan->hooks) {
		if (hook->sites.items[0].file->elf->status.st_ino != record->mmap.inode.number)
			continue;
		process->is_due = true;
		if (record->sample.time > process->set_at)
			strip(placement, process,
			      WM_BIT(wm_table_id(&placement->plan->hooks, hook)));
	}
}

int wm_placement_follow(struct wm_placement *placement, const struct wm_record *record)
{
	const struct wm_target_options *options = &placement->context->options->target;
	struct wm_probed_process *process =
		wm_table_get(&placement->processes, &record->sample.pid);
	uint32_t type = record->header.type;

	if (type == WM_RECORD_FORK)
		return record->task.pid == record->task.tid && !options->no_inherit &&
				       !options->threads_only
			       ? follow_fork(placement, &record->task)
			       : 0;
	if (!process)
		return 0;
	/* One whose first thread goes before the others is found by the next look. */
	process->is_due |= type == WM_RECORD_EXIT;
	if (goes_by_address(placement) && wm_is_exec(record->header)) {
		strip(placement, process, UINT64_MAX);
		process->awaits_exec = false;
	} else if (goes_by_address(placement) && type == WM_RECORD_MMAP2 &&
		   record->mmap.prot & PROT_EXEC) {
		follow_mapping(placement, process, record);
	}
	return 0;
}

static int list_threads(const struct wm_placement *placement, int32_t pid, wm_u64_vec *tids)
{
	const struct wm_target_options *options = &placement->context->options->target;
	int rc = wm_proc_list_threads(pid, tids);

	if (options->tids.count &&
	    wm_vec_has(&placement->context->target->processes, (uint64_t)pid) &&
	    !wm_vec_has(&options->pids, (uint64_t)pid))
		wm_vec_keep(tid, tids, wm_vec_has(&options->tids, *tid));
	return rc == -ENOMEM ? rc : 0;
}

static int set_hook(struct wm_placement *placement, struct wm_probed_process *process,
		    const struct wm_trap_request *request, struct wm_error *err)
{
	const struct wm_traps *traps = placement->traps;
	WM_AUTO_VEC wm_fd_vec fds = {};
	int rc = traps->ops->set(traps->state, request, &fds, err);

	if (!wm_vec_reserve(&placement->set, placement->set.count + fds.count))
		rc = -ENOMEM;
	wm_vec_each(fd, &fds) {
		if (rc < 0)
			traps->ops->unset(traps->state, *fd);
		else
			placement->set.items[placement->set.count++] =
				(struct wm_set_trap){ *fd, process->key, request->hook };
	}
	process->has |= rc == 0 && fds.count ? WM_BIT(request->hook) : 0;
	return rc;
}

/* Those that end spans come first. */
static int set_missing(struct wm_placement *placement, struct wm_probed_process *process,
		       const wm_u64_vec *tids, struct wm_error *err)
{
	const struct wm_target_options *options = &placement->context->options->target;
	WM_CLEANUP(wm_code_mappings_free) struct wm_code_mappings mappings = {};
	struct wm_trap_request request = {
		.tids = tids,
		.mappings = &mappings,
		.inheritance =
			options->no_inherit
				? 0
				: WM_ATTR_INHERIT |
					  (options->threads_only ? WM_ATTR_INHERIT_THREAD : 0),
	};
	int rc = goes_by_address(placement) ? wm_code_mappings_read(process->key, &mappings) : 0;

	for (int opens = false; opens <= true; opens++)
		for (request.hook = 0; request.hook < placement->plan->hooks.count && rc == 0;
		     request.hook++)
			if (placement->wanted & ~process->has & WM_BIT(request.hook) &&
			    wm_hook_opens(&placement->plan->hooks.items[request.hook]) == opens)
				rc = set_hook(placement, process, &request, err);
	return rc;
}

static bool has_new_threads(const struct wm_placement *placement, int32_t pid,
			    const wm_u64_vec *before)
{
	WM_AUTO_VEC wm_u64_vec now = {};

	/* /proc lists them in the order of their births. */
	return list_threads(placement, pid, &now) == 0 && now.count &&
	       !wm_vec_has(before, *wm_vec_last(&now));
}

/* A thread that is born meanwhile may have inherited some breakpoints only, so those start over. */
static int equip(struct wm_placement *placement, struct wm_probed_process *process,
		 struct wm_error *err)
{
	uint64_t had = process->has;

	for (size_t tries = 1;; tries++) {
		WM_AUTO_VEC wm_u64_vec tids = {};
		int rc = list_threads(placement, process->key, &tids)
				 ?: set_missing(placement, process, &tids, err);

		if (process->has != had)
			process->set_at = wm_record_time();
		if (rc == 0 &&
		    (process->has == had || !goes_by_address(placement) || tries == MOST_TRIES ||
		     !has_new_threads(placement, process->key, &tids)))
			return 0;
		unset(placement, process->has & ~had, process->key);
		process->has = had;
		if (rc < 0)
			return rc;
	}
}

static bool has_gone(int32_t pid)
{
	WM_AUTO_VEC wm_u64_vec tids = {};
	struct wm_proc_times times;

	return wm_proc_read_times(pid, &times) < 0 ||
	       (times.ended && (wm_proc_list_threads(pid, &tids), tids.count <= 1));
}

int wm_placement_update(struct wm_placement *placement, uint64_t wanted, struct wm_error *err)
{
	bool has_changed = wanted != placement->wanted;
	int rc = 0;

	if (has_changed)
		unset(placement, ~wanted, 0);
	placement->wanted = wanted;
	wm_vec_each(process, &placement->processes) {
		process->has &= wanted;
		if (!has_changed && !process->is_due)
			continue;
		process->is_due = false;
		process->has_ended |= has_gone(process->key);
		if (!process->has_ended && !process->awaits_exec && wanted & ~process->has)
			rc = equip(placement, process, err) ?: rc;
	}
	/* Only now, so that their children are never without traps. */
	for (size_t i = placement->processes.count; i-- > 0;) {
		if (!placement->processes.items[i].has_ended)
			continue;
		strip(placement, &placement->processes.items[i], UINT64_MAX);
		wm_table_remove(&placement->processes, &placement->processes.items[i]);
	}
	return rc;
}

bool wm_placement_is_waiting(const struct wm_placement *placement)
{
	wm_vec_each(process, &placement->processes)
		if (placement->wanted & ~process->has)
			return true;
	return false;
}

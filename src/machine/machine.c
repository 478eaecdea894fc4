#include "machine/machine.h"

#include <errno.h>
#include <stdio.h>

#include "machine/mappings.h"

int wm_machine_init(struct wm_machine *machine)
{
	*machine = (struct wm_machine){};
	machine->kernel = wm_space_create(++machine->last_version);
	return machine->kernel ? wm_dsos_init(&machine->dsos) : -ENOMEM;
}

struct wm_process *wm_machine_process(const struct wm_machine *machine, int32_t pid)
{
	const struct wm_process_entry *entry = wm_table_get(&machine->processes, &pid);

	return entry ? entry->process : NULL;
}

static void release_process(struct wm_machine *machine, struct wm_process *process)
{
	if (!process || process->threads)
		return;

	struct wm_process_entry *entry = wm_table_get(&machine->processes, &process->pid);

	if (entry && entry->process == process)
		wm_table_remove(&machine->processes, entry);
	wm_space_release(process->space);
	free(process);
}

/* The process takes over its pid. It is freed with its last thread, so give it one. */
static struct wm_process *create_process(struct wm_machine *machine, int32_t pid)
{
	struct wm_process *process = malloc(sizeof(*process));
	struct wm_space *space = process ? wm_space_create(++machine->last_version) : NULL;
	struct wm_process_entry *entry = space ? wm_table_put(&machine->processes, &pid) : NULL;

	if (!entry) {
		wm_space_release(space);
		free(process);
		return NULL;
	}
	*process = (struct wm_process){
		.pid = pid, .parent_pid = -1, .space = space, .jit_dso = WM_NONE
	};
	return entry->process = process;
}

static void set_exited(struct wm_thread *thread, bool exited)
{
	thread->process->live_threads += thread->exited - exited;
	thread->exited = exited;
}

static void leave_process(struct wm_machine *machine, struct wm_thread *thread)
{
	if (!thread->process)
		return;
	set_exited(thread, true);
	thread->process->threads--;
	release_process(machine, thread->process);
}

void wm_machine_free(struct wm_machine *machine)
{
	wm_vec_each(thread, &machine->threads)
		leave_process(machine, thread);
	wm_table_free(&machine->threads);
	wm_table_free(&machine->processes);
	wm_table_free(&machine->cgroups);
	wm_strings_free(&machine->thread_names);
	wm_space_release(wm_take(machine->kernel));
	wm_dsos_free(&machine->dsos);
}

static const char *make_up_name(struct wm_machine *machine, int32_t tid)
{
	char name[16];

	snprintf(name, sizeof(name), ":%d", tid);
	return wm_strings_intern(&machine->thread_names, tid ? name : "swapper");
}

/* A new thread in place of any that had its tid. process is NULL if making it failed. */
static struct wm_thread *create_thread(struct wm_machine *machine, struct wm_process *process,
				       int32_t tid, const char *inherited_name)
{
	const char *name = inherited_name ? inherited_name : make_up_name(machine, tid);
	struct wm_thread *thread = process && name ? wm_table_put(&machine->threads, &tid) : NULL;

	if (!thread) {
		release_process(machine, process);
		return NULL;
	}
	process->threads++;
	process->live_threads++;
	leave_process(machine, thread);
	*thread = (struct wm_thread){ tid, process->pid, name, .named = inherited_name || !tid,
				      .process = process };
	return thread;
}

static struct wm_process *process_for(struct wm_machine *machine, int32_t pid)
{
	struct wm_process *process = wm_machine_process(machine, pid);

	return process ? process : create_process(machine, pid);
}

struct wm_thread *wm_machine_seek_thread(struct wm_machine *machine, int32_t pid, int32_t tid)
{
	struct wm_thread *thread = wm_table_get(&machine->threads, &tid);

	/* The kernel gives -1 for the pid of a task that is nearly gone. */
	if (wm_likely(thread && (thread->pid == pid || pid == -1)))
		return thread;
	return create_thread(machine, process_for(machine, pid), tid, NULL);
}

bool wm_machine_has_remapped(const struct wm_machine *machine, const struct wm_process *process,
			     struct wm_words addresses, uint64_t time)
{
	for (size_t i = 0; i < addresses.count; i++) {
		const struct wm_mapping *mapping =
			wm_space_find(process->space, addresses.items[i]);

		if (mapping && mapping->time > time &&
		    !wm_dso_is_generated(wm_machine_dso(machine, mapping->dso)))
			return true;
	}
	return false;
}

static int apply_fork(struct wm_machine *machine, const struct wm_record *record)
{
	const struct wm_task *task = &record->task;
	const struct wm_thread *parent = wm_table_get(&machine->threads, &task->ptid);
	const char *name =
		parent && parent->named && parent->pid == task->ppid ? parent->name : NULL;
	struct wm_process *parent_process = wm_machine_process(machine, task->ppid), *process;
	bool is_new = task->pid == task->tid && task->pid != task->ppid;
	int rc = 0;

	process = is_new ? create_process(machine, task->pid) : process_for(machine, task->pid);
	if (process && is_new) {
		process->parent_pid = task->ppid;
		process->born = record->sample.time;
		if (parent_process && !(record->header.misc & WM_MISC_FORK_EXEC))
			rc = wm_machine_inherit(machine, process, parent_process);
	}
	return create_thread(machine, process, task->tid, name) ? rc : -ENOMEM;
}

static int apply_comm(struct wm_machine *machine, const struct wm_record *record)
{
	struct wm_thread *thread = wm_machine_thread(machine, record->comm.pid, record->comm.tid);
	const char *name = wm_strings_intern(&machine->thread_names, record->comm.name);

	if (!thread || !name)
		return -ENOMEM;
	thread->name = name;
	thread->named = true;
	if (!(record->header.misc & WM_MISC_COMM_EXEC))
		return 0;

	struct wm_process *process = thread->process;
	struct wm_space *empty = wm_space_create(++machine->last_version);

	if (!empty)
		return -ENOMEM;
	/* When another thread execs, it takes the tid of the leader, which has just exited. */
	set_exited(thread, false);
	wm_space_release(process->space);
	process->space = empty;
	process->jit_dso = WM_NONE;
	process->program_dso = 0;
	process->born = record->sample.time;
	return 0;
}

static void apply_exit(struct wm_machine *machine, const struct wm_task *task)
{
	struct wm_thread *thread = wm_table_get(&machine->threads, &task->tid);

	if (!thread || thread->exited)
		return;
	set_exited(thread, true);

	int32_t *slot = &machine->exits[machine->exit_count++ % WM_KEPT_EXITS];
	struct wm_thread *oldest = wm_table_get(&machine->threads, slot);

	if (machine->exit_count > WM_KEPT_EXITS && oldest && oldest != thread && oldest->exited) {
		leave_process(machine, oldest);
		wm_table_remove(&machine->threads, oldest);
	}
	*slot = task->tid;
}

static int apply_mmap(struct wm_machine *machine, const struct wm_record *record)
{
	enum wm_cpu_mode mode = wm_record_mode(record);

	if (mode == WM_MODE_GUEST_KERNEL || mode == WM_MODE_GUEST_USER)
		return 0;
	if (mode == WM_MODE_KERNEL)
		return wm_machine_map_kernel(machine, record);

	struct wm_thread *thread = wm_machine_thread(machine, record->mmap.pid, record->mmap.tid);

	return thread ? wm_machine_map_user(machine, thread->process, record) : -ENOMEM;
}

const char *wm_machine_cgroup(const struct wm_machine *machine, uint64_t id)
{
	const struct wm_cgroup *cgroup = wm_table_get(&machine->cgroups, &id);

	return cgroup ? cgroup->path : NULL;
}

static int apply_cgroup(struct wm_machine *machine, const struct wm_record *record)
{
	const char *path = wm_strings_intern(&machine->thread_names, record->cgroup.path);
	struct wm_cgroup *cgroup =
		path ? wm_table_put(&machine->cgroups, &record->cgroup.id) : NULL;

	if (cgroup)
		cgroup->path = path;
	return cgroup ? 0 : -ENOMEM;
}

int wm_machine_apply(struct wm_machine *machine, const struct wm_record *record)
{
	switch (record->header.type) {
	case WM_RECORD_MMAP:
	case WM_RECORD_MMAP2:
		return apply_mmap(machine, record);
	case WM_RECORD_COMM:
		return apply_comm(machine, record);
	case WM_RECORD_FORK:
		return apply_fork(machine, record);
	case WM_RECORD_EXIT:
		apply_exit(machine, &record->task);
		return 0;
	case WM_RECORD_CGROUP:
		return apply_cgroup(machine, record);
	case WM_RECORD_KSYMBOL:
		return wm_machine_map_ksymbol(machine, record);
	default:
		return 0;
	}
}

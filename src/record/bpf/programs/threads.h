/*
 * Which threads are the target's. Each has a value in the task storage, which the kernel frees with
 * the thread, so a stranger who gets its tid is not mistaken for it. Values are never made inside
 * the scheduler, where allocating can deadlock. So for a cgroup, which a thread may join at any
 * time, all threads have one.
 */
#pragma once

#include "record/bpf/programs/ring.h"

struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct wm_bpf_thread);
} threads SEC(".maps");

/* The tids that enroll_threads looks for. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, 1 << 16);
	__type(key, __s32);
	__type(value, __u8);
} wanted SEC(".maps");

enum { DEEPEST_NAMESPACE = 33, DEEPEST_CGROUP = 64, BINPRM_NOT_DUMPABLE = 1 };

struct id_search {
	struct pid *pid;
	__s32 id;
};

static long try_namespace(__u32 level, struct id_search *search)
{
	struct pid *pid = search->pid;
	struct upid number;

	if (!pid || level > BPF_CORE_READ(pid, level))
		return 1;
	bpf_probe_read_kernel(&number, sizeof(number),
			      (struct upid *)((void *)pid + bpf_core_field_offset(pid->numbers)) +
				      level);

	struct pid_namespace *namespace = number.ns;

	if (BPF_CORE_READ(namespace, ns.inum) != settings.pid_namespace)
		return 0;
	search->id = number.nr;
	return 1;
}

/* As the recorder sees it; 0 if its pid namespace hides the thread. */
static __always_inline __s32 tid_of(struct task_struct *task)
{
	struct id_search search = { task->thread_pid };

	bpf_loop(DEEPEST_NAMESPACE, try_namespace, &search, 0);
	return search.id;
}

struct cgroup_search {
	struct cgroup_subsys_state *state;
	bool found;
};

static long try_cgroup(__u32 height __attribute__((unused)), struct cgroup_search *search)
{
	struct cgroup_subsys_state *state = search->state;

	search->found = BPF_CORE_READ(state, cgroup, kn, id) == settings.cgroup;
	search->state = BPF_CORE_READ(state, parent);
	return search->found || !search->state;
}

static __always_inline bool is_in_cgroup(struct task_struct *task)
{
	struct css_set *set = task->cgroups;
	struct cgroup_subsys_state **states = (void *)set + bpf_core_field_offset(set->subsys);
	struct cgroup_search search = {};

	bpf_probe_read_kernel(
		&search.state, sizeof(void *),
		states + bpf_core_enum_value(enum cgroup_subsys_id, perf_event_cgrp_id));
	bpf_loop(DEEPEST_CGROUP, try_cgroup, &search, 0);
	return search.found;
}

/* NULL for a thread that is not the target's, or has been reaped and so no longer owns its tid. */
static __always_inline struct wm_bpf_thread *thread_of(struct task_struct *task)
{
	struct wm_bpf_thread *thread = bpf_task_storage_get(&threads, task, NULL, 0);

	if (!thread || !thread->tid || !task->thread_pid ||
	    (IS_FULL && settings.scope == WM_BPF_CGROUP && !is_in_cgroup(task)))
		return NULL;
	return thread;
}

static __always_inline struct wm_bpf_thread *enroll(struct task_struct *task, __u64 stack_top,
						    bool is_running)
{
	struct wm_bpf_thread *thread =
		bpf_task_storage_get(&threads, task, NULL, BPF_LOCAL_STORAGE_GET_F_CREATE);

	if (thread) {
		thread->stack_top = stack_top;
		thread->go_thread = thread->ocaml_domain = thread->copies = 0;
		thread->last_sp = thread->other_sp = 0;
		thread->is_running = is_running;
		thread->pid = tid_of(task->group_leader);
		thread->tid = tid_of(task);
	}
	return thread;
}

/* The C libraries keep a thread's descriptor just above its stack. */
SEC("iter/task")
int enroll_threads(struct bpf_iter__task *iterator)
{
	struct task_struct *task = iterator->task;

	if (!task || bpf_task_storage_get(&threads, task, NULL, 0))
		return 0;

	__s32 tid = tid_of(task);

	if (settings.scope != WM_BPF_TASKS || bpf_map_lookup_elem(&wanted, &tid))
		enroll(task, task->pid == task->tgid ? 0 : THREAD_POINTER(task), false);
	return 0;
}

static __always_inline bool inherits(struct task_struct *parent, struct task_struct *child)
{
	return settings.heirs == WM_BPF_ALL_HEIRS ||
	       (settings.heirs == WM_BPF_THREADS && child->tgid == parent->tgid);
}

static __always_inline int inherit(struct task_struct *child)
{
	struct task_struct *parent = bpf_get_current_task_btf();
	struct wm_bpf_thread *thread = bpf_task_storage_get(&threads, parent, NULL, 0);
	struct wm_bpf_ring *ring = this_ring();

	if (!ring || (settings.scope == WM_BPF_TASKS && !(thread && inherits(parent, child))) ||
	    bpf_task_storage_get(&threads, child, NULL, 0))
		return 0;
	ring->is_working = true;

	__u64 sp = read_register(child, REGISTER_SP);
	bool keeps_stack = thread && sp == read_register(parent, REGISTER_SP);

	ring->lost += !enroll(child, keeps_stack ? thread->stack_top : sp, true);
	ring->is_working = false;
	return 0;
}

/*
 * Since Linux 7.0 such a program can be preempted, and is then skipped for the CPU's other tasks. A
 * missed fork would hide a whole process, so each is seen twice.
 */
SEC("tp_btf/task_newtask")
int follow_birth(__u64 *arguments)
{
	return inherit((void *)arguments[0]);
}

SEC("tp_btf/sched_process_fork")
int follow_fork(__u64 *arguments)
{
	return inherit((void *)arguments[1]);
}

/* The kernel takes a task's own perf events from it then, so its mappings are no longer known. */
static __always_inline bool gains_privilege(struct task_struct *task, struct linux_binprm *program)
{
	const struct cred *cred = task->cred;
	__u64 permitted, ambient;

	bpf_core_read(&permitted, sizeof(permitted), &cred->cap_permitted);
	bpf_core_read(&ambient, sizeof(ambient), &cred->cap_ambient);
	return cred->uid.val != cred->euid.val || cred->gid.val != cred->egid.val ||
	       (cred->uid.val && permitted & ~ambient) ||
	       program->interp_flags & BINPRM_NOT_DUMPABLE;
}

/* The thread has a new stack, and has taken over its leader's tid. */
SEC("tp_btf/sched_process_exec")
int follow_exec(__u64 *arguments)
{
	struct task_struct *task = (void *)arguments[0];

	if (!bpf_task_storage_get(&threads, task, NULL, 0))
		return 0;
	if (settings.scope == WM_BPF_TASKS && gains_privilege(task, (void *)arguments[2]))
		bpf_task_storage_delete(&threads, task);
	else
		enroll(task, 0, true);
	return 0;
}

#include "record/activity/activity.h"

#include "record/synthesize.h"

static void free_op_thread(struct wm_op_thread *op_thread)
{
	for (size_t i = 0; i < WM_SCENES; i++)
		wm_vec_free(&op_thread->stacks[i].chain);
	free(op_thread->file);
	free(op_thread->path);
}

/* After a loss, an end might be paired with the wrong beginning, or a closed file seem open. */
static void forget_all(struct wm_activity *activity)
{
	wm_vec_each(op_thread, &activity->op_threads)
		free_op_thread(op_thread);
	wm_vec_each(process, &activity->processes)
		wm_open_files_free(&process->files);
	wm_table_free(&activity->op_threads);
	wm_table_free(&activity->processes);
	wm_table_free(&activity->blocks);
}

void wm_activity_free(struct wm_activity *activity)
{
	forget_all(activity);
	if (activity->kallsyms)
		wm_kallsyms_free(wm_take(activity->kallsyms));
	wm_out_free(&activity->payload);
	free(wm_take(activity->syscalls));
}

int wm_activity_begin(struct wm_activity *activity, const struct wm_target *target)
{
	int rc = 0;

	for (size_t i = 0; i <= target->processes.count && rc == 0; i++) {
		int32_t pid = i ? (int32_t)target->processes.items[i - 1] : target->command;

		if (!pid || !(activity->wanted & WM_BIT(WM_OP_CALL)))
			continue;

		struct wm_acting_process *process = wm_table_put(&activity->processes, &pid);

		rc = process ? wm_open_files_survey(&process->files, pid) : -ENOMEM;
	}
	return rc;
}

struct wm_op_thread *wm_activity_op_thread(struct wm_activity *activity, int32_t pid, int32_t tid,
					   const struct wm_sample *sample)
{
	struct wm_op_thread *op_thread = wm_table_put(&activity->op_threads, &tid);

	activity->now = sample->time;
	if (op_thread) {
		op_thread->pid = pid;
		op_thread->cpu = sample->cpu;
	}
	return op_thread;
}

int wm_activity_write(struct wm_activity *activity, const struct wm_op_thread *op_thread,
		      const struct wm_held_stack *stack, struct wm_kernel_op op)
{
	struct wm_pending_record pending = {
		wm_synthesize(WM_RECORD_SAMPLE, stack ? stack->mode : WM_MODE_USER, op_thread->pid,
			      op_thread->key, activity->now),
		activity->events[op.kind],
	};
	struct wm_sample *sample = &pending.record.sample;

	if (!(activity->wanted & WM_BIT(op.kind)))
		return 0;
	sample->cpu = op_thread->cpu;
	if (stack) {
		sample->ip = stack->ip;
		sample->callchain = (struct wm_words){ stack->chain.items, stack->chain.count };
		activity->missing_stacks += stack->is_missing;
	}
	activity->ops++;
	wm_op_encode(&op, sample, &activity->payload);
	return activity->payload.error ?: activity->write(activity->context, &pending);
}

const char *wm_activity_mapping(const struct wm_activity *activity,
				const struct wm_op_thread *op_thread, uint64_t address)
{
	const struct wm_process *process = wm_machine_process(activity->machine, op_thread->pid);
	const struct wm_mapping *mapping = process ? wm_space_find(process->space, address) : NULL;

	if (!mapping)
		return WM_UNKNOWN_FILE;

	const struct wm_dso *dso = wm_machine_dso(activity->machine, mapping->dso);

	return strcmp(wm_dso_mapped_name(dso), "//anon") == 0 ? "[anonymous]" : dso->key.name;
}

static bool is_in(const struct wm_op_thread *op_thread, enum wm_call_effect effect)
{
	return op_thread->call.kind && op_thread->call.kind->effect == effect;
}

/* cause is the kind of call that does this to a task. */
static int write_task(struct wm_activity *activity, const struct wm_op_thread *op_thread,
		      enum wm_call_effect cause, struct wm_kernel_op op)
{
	const struct wm_thread *thread = wm_table_get(&activity->machine->threads, &op_thread->key);

	op.kind = WM_OP_TASK;
	op.amount = 1;
	if (!op.file)
		op.file = thread ? thread->name : "";
	return wm_activity_write(activity, op_thread,
				 is_in(op_thread, cause) ? &op_thread->stacks[WM_IN_CALL] : NULL,
				 op);
}

static void forget_process(struct wm_activity *activity, int32_t pid)
{
	struct wm_acting_process *process = wm_table_get(&activity->processes, &pid);

	if (process) {
		wm_open_files_free(&process->files);
		wm_table_remove(&activity->processes, process);
	}
}

static int follow_fork(struct wm_activity *activity, const struct wm_record *record)
{
	const struct wm_task *task = &record->task;
	struct wm_op_thread *op_thread =
		wm_activity_op_thread(activity, task->ppid, task->ptid, &record->sample);
	bool is_process = task->pid != task->ppid;
	int rc = op_thread ? write_task(activity, op_thread, WM_CALL_CLONE,
					(struct wm_kernel_op){ .name = is_process ? WM_NEW_PROCESS
										  : WM_NEW_THREAD,
							       .result = task->tid })
			   : -ENOMEM;

	if (rc < 0 || !is_process)
		return rc;
	forget_process(activity, task->pid);

	struct wm_acting_process *child = wm_table_put(&activity->processes, &task->pid);
	const struct wm_acting_process *parent = wm_table_get(&activity->processes, &task->ppid);

	if (!child || !parent)
		return child ? 0 : -ENOMEM;
	child->heap_end = parent->heap_end;
	return wm_open_files_inherit(&child->files, &parent->files, activity->now);
}

/* The call ends here, while its stack still means what it did. */
static int follow_exec(struct wm_activity *activity, const struct wm_record *record)
{
	const struct wm_comm *comm = &record->comm;
	struct wm_op_thread *op_thread =
		wm_activity_op_thread(activity, comm->pid, comm->tid, &record->sample);
	struct wm_acting_process *process = wm_table_get(&activity->processes, &comm->pid);

	if (!op_thread)
		return -ENOMEM;
	if (process) {
		wm_open_files_exec(&process->files);
		process->heap_end = 0;
	}
	return write_task(activity, op_thread, WM_CALL_EXEC,
			  (struct wm_kernel_op){ .name = WM_NEW_PROGRAM, .file = comm->name })
		       ?: wm_activity_leave(activity, op_thread, 0, false);
}

static int follow_exit(struct wm_activity *activity, const struct wm_record *record)
{
	const struct wm_task *task = &record->task;
	const struct wm_process *process = wm_machine_process(activity->machine, task->pid);
	struct wm_op_thread *op_thread =
		wm_activity_op_thread(activity, task->pid, task->tid, &record->sample);

	if (!op_thread)
		return -ENOMEM;

	struct wm_kernel_op op = {
		.name = task->pid == task->tid ? WM_END_OF_PROCESS : WM_END_OF_THREAD,
		.result =
			is_in(op_thread, WM_CALL_EXIT) ? (uint8_t)op_thread->call.arguments[1] : -1,
	};
	int rc = write_task(activity, op_thread, WM_CALL_EXIT, op)
			 ?: wm_activity_leave(activity, op_thread, 0, op.result < 0);

	free_op_thread(op_thread);
	wm_table_remove(&activity->op_threads, op_thread);
	if (!process || process->live_threads <= 1)
		forget_process(activity, task->pid);
	return rc;
}

int wm_activity_follow(struct wm_activity *activity, const struct wm_record *record)
{
	uint16_t misc = record->header.misc;

	switch (activity->wanted ? record->header.type : 0) {
	case WM_RECORD_FORK:
		return misc & WM_MISC_FORK_EXEC ? 0 : follow_fork(activity, record);
	case WM_RECORD_COMM:
		return misc & WM_MISC_COMM_EXEC ? follow_exec(activity, record) : 0;
	case WM_RECORD_EXIT:
		return follow_exit(activity, record);
	case WM_RECORD_LOST:
		forget_all(activity);
		return 0;
	default:
		return 0;
	}
}

int wm_activity_finish(struct wm_activity *activity, uint64_t time)
{
	int rc = 0;

	activity->now = WM_MAX(activity->now, time);
	/* A thread that execs takes its leader's tid, and leaves its call behind. */
	wm_vec_each(op_thread, &activity->op_threads)
		if (rc == 0 && !is_in(op_thread, WM_CALL_EXEC))
			rc = wm_activity_leave(activity, op_thread, 0, true);
	return rc;
}

#include "record/activity/activity.h"

#include "record/synthesize.h"

static void free_actor(struct wm_actor *actor)
{
	for (size_t i = 0; i < WM_SCENES; i++)
		wm_vec_free(&actor->stacks[i].chain);
	free(actor->file);
	free(actor->path);
}

/* After a loss, an end might be paired with the wrong beginning, or a closed file seem open. */
static void forget_all(struct wm_activity *activity)
{
	wm_vec_each(actor, &activity->actors)
		free_actor(actor);
	wm_vec_each(process, &activity->processes)
		wm_open_files_free(&process->files);
	wm_table_free(&activity->actors);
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

		if (!pid || !(activity->wanted & WM_BIT(WM_ACT_CALL)))
			continue;

		struct wm_acting_process *process = wm_table_put(&activity->processes, &pid);

		rc = process ? wm_open_files_survey(&process->files, pid) : -ENOMEM;
	}
	return rc;
}

struct wm_actor *wm_activity_actor(struct wm_activity *activity, int32_t pid, int32_t tid,
				   const struct wm_sample *sample)
{
	struct wm_actor *actor = wm_table_put(&activity->actors, &tid);

	activity->now = sample->time;
	if (actor) {
		actor->pid = pid;
		actor->cpu = sample->cpu;
	}
	return actor;
}

int wm_activity_write(struct wm_activity *activity, const struct wm_actor *actor,
		      const struct wm_held_stack *stack, struct wm_act act)
{
	struct wm_arrival arrival = {
		wm_made_up(WM_RECORD_SAMPLE, stack ? stack->mode : WM_MODE_USER, actor->pid,
			   actor->key, activity->now),
		activity->events[act.kind],
	};
	struct wm_sample *sample = &arrival.record.sample;

	if (!(activity->wanted & WM_BIT(act.kind)))
		return 0;
	sample->cpu = actor->cpu;
	if (stack) {
		sample->ip = stack->ip;
		sample->callchain = (struct wm_words){ stack->chain.items, stack->chain.count };
		activity->missing_stacks += stack->is_missing;
	}
	activity->acts++;
	wm_act_encode(&act, sample, &activity->payload);
	return activity->payload.error ?: activity->write(activity->context, &arrival);
}

const char *wm_activity_mapping(const struct wm_activity *activity, const struct wm_actor *actor,
				uint64_t address)
{
	const struct wm_process *process = wm_machine_process(activity->machine, actor->pid);
	const struct wm_mapping *mapping = process ? wm_space_find(process->space, address) : NULL;

	if (!mapping)
		return WM_UNKNOWN_FILE;

	const struct wm_dso *dso = wm_machine_dso(activity->machine, mapping->dso);

	return dso->kind == WM_DSO_JIT || strcmp(dso->key.name, "//anon") == 0 ? "[anonymous]"
									       : dso->key.name;
}

static bool is_in(const struct wm_actor *actor, enum wm_call_effect effect)
{
	return actor->call.kind && actor->call.kind->effect == effect;
}

/* cause is the kind of call that does this to a task. */
static int write_task(struct wm_activity *activity, const struct wm_actor *actor,
		      enum wm_call_effect cause, struct wm_act act)
{
	const struct wm_thread *thread = wm_table_get(&activity->machine->threads, &actor->key);

	act.kind = WM_ACT_TASK;
	act.amount = 1;
	if (!act.file)
		act.file = thread ? thread->name : "";
	return wm_activity_write(activity, actor,
				 is_in(actor, cause) ? &actor->stacks[WM_IN_CALL] : NULL, act);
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
	struct wm_actor *actor =
		wm_activity_actor(activity, task->ppid, task->ptid, &record->sample);
	bool is_process = task->pid != task->ppid;
	int rc = actor ? write_task(activity, actor, WM_CALL_CLONE,
				    (struct wm_act){ .name = is_process ? WM_NEW_PROCESS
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
	struct wm_actor *actor = wm_activity_actor(activity, comm->pid, comm->tid, &record->sample);
	struct wm_acting_process *process = wm_table_get(&activity->processes, &comm->pid);

	if (!actor)
		return -ENOMEM;
	if (process) {
		wm_open_files_exec(&process->files);
		process->heap_end = 0;
	}
	return write_task(activity, actor, WM_CALL_EXEC,
			  (struct wm_act){ .name = WM_NEW_PROGRAM, .file = comm->name })
		       ?: wm_activity_leave(activity, actor, 0, false);
}

static int follow_exit(struct wm_activity *activity, const struct wm_record *record)
{
	const struct wm_task *task = &record->task;
	const struct wm_process *process = wm_machine_process(activity->machine, task->pid);
	struct wm_actor *actor = wm_activity_actor(activity, task->pid, task->tid, &record->sample);

	if (!actor)
		return -ENOMEM;

	struct wm_act act = {
		.name = task->pid == task->tid ? WM_END_OF_PROCESS : WM_END_OF_THREAD,
		.result = is_in(actor, WM_CALL_EXIT) ? (uint8_t)actor->call.arguments[1] : -1,
	};
	int rc = write_task(activity, actor, WM_CALL_EXIT, act)
			 ?: wm_activity_leave(activity, actor, 0, act.result < 0);

	free_actor(actor);
	wm_table_remove(&activity->actors, actor);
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
	wm_vec_each(actor, &activity->actors)
		if (rc == 0 && !is_in(actor, WM_CALL_EXEC))
			rc = wm_activity_leave(activity, actor, 0, true);
	return rc;
}

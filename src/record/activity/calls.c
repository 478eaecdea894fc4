/* From a system call's two ends to its acts: the call itself, and what it mapped or unmapped. */
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <sys/mman.h>

#include "record/activity/activity.h"

int wm_actor_see_path(struct wm_actor *actor, uint64_t address, struct wm_bytes text)
{
	free(wm_take(actor->path));
	actor->path_address = address;
	if (!text.size || !memchr(text.data, 0, WM_MIN(text.size, (size_t)PATH_MAX)))
		return 0;
	actor->path = strdup((const char *)text.data);
	return actor->path ? 0 : -ENOMEM;
}

static int name_opened_file(struct wm_actor *actor, struct wm_open_files *files)
{
	const struct wm_thread_call *call = &actor->call;
	uint64_t directory = call->arguments[call->kind->descriptor];
	WM_AUTO_FREE char *path = wm_take(actor->path);

	if (!path || actor->path_address != call->arguments[call->kind->path])
		return 0;
	if (path[0] == '/' || !call->kind->descriptor || (int)directory == AT_FDCWD) {
		actor->file = wm_take(path);
		return 0;
	}

	const char *base = wm_open_files_name(files, actor->pid, directory, call->begin);

	/* Names must not grow without end in a walk through "..". */
	if (!base || strlen(base) > PATH_MAX)
		base = WM_UNKNOWN_FILE;
	if (asprintf(&actor->file, "%s/%s", strcmp(base, "/") ? base : "", path) >= 0)
		return 0;
	actor->file = NULL;
	return -ENOMEM;
}

static int name_file(struct wm_actor *actor, struct wm_open_files *files)
{
	const struct wm_thread_call *call = &actor->call;

	if (call->kind->effect == WM_CALL_OPEN)
		return name_opened_file(actor, files);

	const char *name =
		call->kind->descriptor
			? wm_open_files_name(files, actor->pid,
					     call->arguments[call->kind->descriptor], call->begin)
			: NULL;

	return !name || (actor->file = strdup(name)) ? 0 : -ENOMEM;
}

int wm_activity_enter(struct wm_activity *activity, struct wm_actor *actor,
		      struct wm_thread_call call)
{
	struct wm_acting_process *process = wm_table_put(&activity->processes, &actor->pid);

	actor->call = call;
	free(wm_take(actor->file));
	if (!process)
		return -ENOMEM;

	int rc = name_file(actor, &process->files);

	wm_open_files_enter(&process->files, &call);
	return rc;
}

static int write_range(struct wm_activity *activity, const struct wm_actor *actor,
		       enum wm_act_kind kind, uint64_t address, uint64_t size, const char *file)
{
	struct wm_act act = { kind, actor->call.kind->name, file, size, address };

	return size ? wm_activity_write(activity, actor, &actor->stacks[WM_IN_CALL], act) : 0;
}

static int follow_break(struct wm_activity *activity, const struct wm_actor *actor, uint64_t *end)
{
	uint64_t before = *end, after = (uint64_t)actor->call.result;

	*end = after;
	if (!before)
		return 0;
	return after > before
		       ? write_range(activity, actor, WM_ACT_MAP, before, after - before, "[heap]")
		       : write_range(activity, actor, WM_ACT_UNMAP, after, before - after,
				     "[heap]");
}

/* The machine knows a new mapping by now, and still knows one that has gone. */
static int follow_memory(struct wm_activity *activity, const struct wm_actor *actor,
			 struct wm_acting_process *process)
{
	const struct wm_thread_call *call = &actor->call;
	enum wm_call_effect effect = call->kind->effect;
	uint64_t page = (uint64_t)getpagesize(), old = call->arguments[1],
		 size = WM_ALIGN_UP(call->arguments[2], page), result = (uint64_t)call->result;

	if (effect == WM_CALL_BRK)
		return follow_break(activity, actor, &process->heap_end);
	if (call->result < 0 || effect < WM_CALL_MMAP || effect > WM_CALL_MREMAP)
		return 0;

	const char *file =
		wm_activity_mapping(activity, actor, effect == WM_CALL_MMAP ? result : old);

	if (effect == WM_CALL_MMAP)
		return write_range(activity, actor, WM_ACT_MAP, result, size, file);

	int rc = write_range(activity, actor, WM_ACT_UNMAP, old, size, file);

	if (rc < 0 || effect == WM_CALL_MUNMAP)
		return rc;
	return write_range(activity, actor, WM_ACT_MAP, result,
			   WM_ALIGN_UP(call->arguments[3], page), file);
}

static int write_call(struct wm_activity *activity, const struct wm_actor *actor, bool unfinished)
{
	const struct wm_thread_call *call = &actor->call;
	const struct wm_syscall *kind = call->kind;
	char numbered[40];
	struct wm_act act = {
		.kind = WM_ACT_CALL,
		.name = kind->name ?: numbered,
		.file = kind->use ? actor->file ?: WM_UNKNOWN_FILE : "",
		.amount = activity->now - WM_MIN(activity->now, call->begin),
		.address = (uint32_t)call->arguments[kind->descriptor],
		.result = call->result,
		.use = kind->use,
		.unfinished = unfinished,
	};

	if (!kind->name)
		snprintf(numbered, sizeof(numbered), "syscall%s_%" PRId64,
			 actor->is_32_bit ? "32" : "", call->number);
	return wm_activity_write(activity, actor, &actor->stacks[WM_IN_CALL], act);
}

int wm_activity_leave(struct wm_activity *activity, struct wm_actor *actor, int64_t result,
		      bool unfinished)
{
	struct wm_acting_process *process = wm_table_get(&activity->processes, &actor->pid);

	/* A new task comes back from a call that it never made. */
	if (!actor->call.kind)
		return 0;
	actor->call.result = result;

	int rc = write_call(activity, actor, unfinished);

	if (rc == 0 && process && !unfinished)
		rc = wm_open_files_leave(&process->files, &actor->call, actor->file)
			     ?: follow_memory(activity, actor, process);
	actor->call.kind = NULL;
	return rc;
}

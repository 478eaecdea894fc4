/* From a system call's two ends to its operations: the call itself, and what it mapped or unmapped.
 */
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <sys/mman.h>

#include "record/activity/activity.h"

int wm_op_thread_see_path(struct wm_op_thread *op_thread, uint64_t address, struct wm_bytes text)
{
	free(wm_take(op_thread->path));
	op_thread->path_address = address;
	if (!text.size || !memchr(text.data, 0, WM_MIN(text.size, (size_t)PATH_MAX)))
		return 0;
	op_thread->path = strdup((const char *)text.data);
	return op_thread->path ? 0 : -ENOMEM;
}

static int name_opened_file(struct wm_op_thread *op_thread, struct wm_open_files *files)
{
	const struct wm_thread_call *call = &op_thread->call;
	uint64_t directory = call->arguments[call->kind->descriptor];
	WM_AUTO_FREE char *path = wm_take(op_thread->path);

	if (!path || op_thread->path_address != call->arguments[call->kind->path])
		return 0;
	if (path[0] == '/' || !call->kind->descriptor || (int)directory == AT_FDCWD) {
		op_thread->file = wm_take(path);
		return 0;
	}

	const char *base = wm_open_files_name(files, op_thread->pid, directory, call->begin);

	/* Names must not grow without end in a walk through "..". */
	if (!base || strlen(base) > PATH_MAX)
		base = WM_UNKNOWN_FILE;
	if (asprintf(&op_thread->file, "%s/%s", strcmp(base, "/") ? base : "", path) >= 0)
		return 0;
	op_thread->file = NULL;
	return -ENOMEM;
}

static int name_file(struct wm_op_thread *op_thread, struct wm_open_files *files)
{
	const struct wm_thread_call *call = &op_thread->call;

	if (call->kind->effect == WM_CALL_OPEN)
		return name_opened_file(op_thread, files);

	const char *name =
		call->kind->descriptor
			? wm_open_files_name(files, op_thread->pid,
					     call->arguments[call->kind->descriptor], call->begin)
			: NULL;

	return !name || (op_thread->file = strdup(name)) ? 0 : -ENOMEM;
}

int wm_activity_enter(struct wm_activity *activity, struct wm_op_thread *op_thread,
		      struct wm_thread_call call)
{
	struct wm_acting_process *process = wm_table_put(&activity->processes, &op_thread->pid);

	op_thread->call = call;
	free(wm_take(op_thread->file));
	if (!process)
		return -ENOMEM;

	int rc = name_file(op_thread, &process->files);

	wm_open_files_enter(&process->files, &call);
	return rc;
}

static int write_range(struct wm_activity *activity, const struct wm_op_thread *op_thread,
		       enum wm_op_kind kind, uint64_t address, uint64_t size, const char *file)
{
	struct wm_kernel_op op = { kind, op_thread->call.kind->name, file, size, address };

	return size ? wm_activity_write(activity, op_thread, &op_thread->stacks[WM_IN_CALL], op)
		    : 0;
}

static int follow_break(struct wm_activity *activity, const struct wm_op_thread *op_thread,
			uint64_t *end)
{
	uint64_t before = *end, after = (uint64_t)op_thread->call.result;

	*end = after;
	if (!before)
		return 0;
	return after > before ? write_range(activity, op_thread, WM_OP_MAP, before, after - before,
					    "[heap]")
			      : write_range(activity, op_thread, WM_OP_UNMAP, after, before - after,
					    "[heap]");
}

/* The machine knows a new mapping by now, and still knows one that has gone. */
static int follow_memory(struct wm_activity *activity, const struct wm_op_thread *op_thread,
			 struct wm_acting_process *process)
{
	const struct wm_thread_call *call = &op_thread->call;
	enum wm_call_effect effect = call->kind->effect;
	uint64_t page = (uint64_t)getpagesize(), old = call->arguments[1],
		 size = WM_ALIGN_UP(call->arguments[2], page), result = (uint64_t)call->result;

	if (effect == WM_CALL_BRK)
		return follow_break(activity, op_thread, &process->heap_end);
	if (call->result < 0 || effect < WM_CALL_MMAP || effect > WM_CALL_MREMAP)
		return 0;

	const char *file =
		wm_activity_mapping(activity, op_thread, effect == WM_CALL_MMAP ? result : old);

	if (effect == WM_CALL_MMAP)
		return write_range(activity, op_thread, WM_OP_MAP, result, size, file);

	int rc = write_range(activity, op_thread, WM_OP_UNMAP, old, size, file);

	if (rc < 0 || effect == WM_CALL_MUNMAP)
		return rc;
	return write_range(activity, op_thread, WM_OP_MAP, result,
			   WM_ALIGN_UP(call->arguments[3], page), file);
}

static int write_call(struct wm_activity *activity, const struct wm_op_thread *op_thread,
		      bool unfinished)
{
	const struct wm_thread_call *call = &op_thread->call;
	const struct wm_syscall *kind = call->kind;
	char numbered[40];
	struct wm_kernel_op op = {
		.kind = WM_OP_CALL,
		.name = kind->name ?: numbered,
		.file = kind->use ? op_thread->file ?: WM_UNKNOWN_FILE : "",
		.amount = activity->now - WM_MIN(activity->now, call->begin),
		.address = (uint32_t)call->arguments[kind->descriptor],
		.result = call->result,
		.use = kind->use,
		.unfinished = unfinished,
	};

	if (!kind->name)
		snprintf(numbered, sizeof(numbered), "syscall%s_%" PRId64,
			 op_thread->is_32_bit ? "32" : "", call->number);
	return wm_activity_write(activity, op_thread, &op_thread->stacks[WM_IN_CALL], op);
}

int wm_activity_leave(struct wm_activity *activity, struct wm_op_thread *op_thread, int64_t result,
		      bool unfinished)
{
	struct wm_acting_process *process = wm_table_get(&activity->processes, &op_thread->pid);

	/* A new task comes back from a call that it never made. */
	if (!op_thread->call.kind)
		return 0;
	op_thread->call.result = result;

	int rc = write_call(activity, op_thread, unfinished);

	if (rc == 0 && process && !unfinished)
		rc = wm_open_files_leave(&process->files, &op_thread->call, op_thread->file)
			     ?: follow_memory(activity, op_thread, process);
	op_thread->call.kind = NULL;
	return rc;
}

/* The events of ours that have types of their own in a perfcore. */
#include <fcntl.h>
#include <sys/mman.h>

#include "formats/perfcore/writer.h"
#include "perfdata/payload/activity.h"

enum wm_perfcore_fate wm_perfcore_begin_unloadable(struct wm_perfcore_writer *writer,
						   const char *type, struct wm_perfcore_task task)
{
	if (writer->types == WM_PERFCORE_LOADABLE)
		return WM_PERFCORE_DONE;
	if (!wm_vec_has(&writer->warned_of, type) && wm_vec_push(&writer->warned_of, type))
		wm_warn(wm_profile_warnings(writer->profile),
			"SerenityOS's Profiler cannot load a file with %s events; --perfcore-types "
			"loadable "
			"leaves them out",
			type);
	wm_perfcore_begin(writer, type, task);
	return WM_PERFCORE_BEGUN;
}

enum wm_perfcore_fate wm_perfcore_begin_switch(struct wm_perfcore_writer *writer,
					       struct wm_perfcore_task task, int32_t next_pid,
					       int32_t next_tid)
{
	if (wm_perfcore_begin_unloadable(writer, "context_switch", task) != WM_PERFCORE_BEGUN)
		return WM_PERFCORE_DONE;
	wm_json_i64(&writer->json, "next_pid", next_pid);
	wm_json_i64(&writer->json, "next_tid", next_tid);
	return WM_PERFCORE_BEGUN;
}

static enum wm_perfcore_fate begin_memory(struct wm_perfcore_writer *writer, const char *type,
					  struct wm_perfcore_task task,
					  const struct wm_kernel_op *op)
{
	wm_perfcore_begin(writer, type, task);
	wm_json_u64(&writer->json, "ptr", op->address);
	wm_json_u64(&writer->json, "size", op->amount);
	return WM_PERFCORE_BEGUN;
}

/* Code has had its event already, with its file's identity, which a second would replace. */
static enum wm_perfcore_fate begin_mmap(struct wm_perfcore_writer *writer,
					const struct wm_item *item, struct wm_perfcore_task task,
					const struct wm_kernel_op *op)
{
	const struct wm_mapping *known = wm_space_find(item->thread->process->space, op->address);

	if (known && known->prot & PROT_EXEC && known->start == op->address &&
	    known->end - known->start == op->amount)
		return WM_PERFCORE_DONE;
	begin_memory(writer, "mmap", task, op);
	wm_json_string(&writer->json, "name", op->file);
	return WM_PERFCORE_BEGUN;
}

static enum wm_perfcore_fate begin_op(struct wm_perfcore_writer *writer, const struct wm_item *item,
				      struct wm_perfcore_task task, const struct wm_kernel_op *op)
{
	switch (op->kind) {
	case WM_OP_CALL:
		return wm_perfcore_begin_unloadable(writer, "syscall", task);
	case WM_OP_FAULT:
		return wm_perfcore_begin_unloadable(writer, "page_fault", task);
	case WM_OP_MAP:
		return begin_mmap(writer, item, task, op);
	case WM_OP_UNMAP:
		return begin_memory(writer, "munmap", task, op);
	case WM_OP_KMALLOC:
		return begin_memory(writer, "kmalloc", task, op);
	case WM_OP_KFREE:
		return begin_memory(writer, "kfree", task, op);
	default: /* The lives of tasks are told from the kernel's own records. */
		return WM_PERFCORE_DONE;
	}
}

static bool is_software(const struct wm_attr *attr, enum wm_software_event config)
{
	return attr->type == WM_TYPE_SOFTWARE && attr->config == config;
}

enum wm_perfcore_fate wm_perfcore_begin_occurrence(struct wm_perfcore_writer *writer,
						   const struct wm_item *item,
						   struct wm_perfcore_task task)
{
	const struct wm_attr *attr =
		&wm_profile_header(writer->profile)->events.items[item->event].attr;
	enum wm_perfcore_fate fate = WM_PERFCORE_NO_SUCH_TYPE;
	struct wm_kernel_op op;

	if (wm_op_decode(attr, &item->entry.record.sample, &op))
		return begin_op(writer, item, task, &op);
	if (is_software(attr, WM_SW_PAGE_FAULTS) || is_software(attr, WM_SW_MINOR_FAULTS) ||
	    is_software(attr, WM_SW_MAJOR_FAULTS))
		fate = wm_perfcore_begin_unloadable(writer, "page_fault", task);
	else if (is_software(attr, WM_SW_CONTEXT_SWITCHES))
		fate = wm_perfcore_begin_switch(writer, task, 0, 0);
	if (fate == WM_PERFCORE_BEGUN && item->weight != 1)
		wm_json_u64(&writer->json, "period", item->weight);
	return fate;
}

struct file_use {
	const char *call;
	const char *type;
	const char *unknown[2]; /* fields that its reader needs, and a recording lacks */
};

static const struct file_use *file_use_of(const struct wm_kernel_op *op)
{
	static const struct file_use uses[] = {
		{ "close", "close" },
		{ "read", "read" },
		{ "readv", "read" },
		{ "pread64", "pread", { "buffer_ptr", "offset" } },
		{ "preadv", "preadv", { "offset" } },
		{ "preadv2", "preadv", { "offset" } },
	};
	static const struct file_use open = { NULL, "open", { "options", "mode" } };

	for (size_t i = 0; i < WM_COUNT(uses); i++)
		if (strcmp(op->name, uses[i].call) == 0)
			return &uses[i];
	return op->use == WM_USE_OPEN ? &open : NULL;
}

bool wm_perfcore_begin_file_use(struct wm_perfcore_writer *writer, const struct wm_item *item,
				struct wm_perfcore_task task)
{
	const struct wm_attr *attr =
		&wm_profile_header(writer->profile)->events.items[item->event].attr;
	struct wm_json *json = &writer->json;
	const struct file_use *use;
	struct wm_kernel_op op;

	if (!wm_op_decode(attr, &item->entry.record.sample, &op) || op.kind != WM_OP_CALL ||
	    !(use = file_use_of(&op)))
		return false;
	wm_perfcore_begin(writer, "filesystem", task);
	wm_json_u64(json, "durationNs", op.amount);
	wm_json_string(json, "fs_event_type", use->type);
	wm_perfcore_put_string(writer, "filename_index", op.file);
	if (op.use == WM_USE_OPEN)
		wm_json_i64(json, "dirfd", AT_FDCWD);
	else
		wm_json_i64(json, "fd", (int32_t)op.address);
	if (strcmp(use->type, "pread") == 0)
		wm_json_i64(json, "size", WM_MAX(op.result, 0));
	for (size_t i = 0; i < WM_COUNT(use->unknown) && use->unknown[i]; i++)
		wm_json_u64(json, use->unknown[i], 0);
	return true;
}

/*
 * The events of a perfcore that tell of processes, threads and mappings. Its reader needs each
 * process to be created before it is used, and each to list its own mappings. So a process is told
 * of when it first matters, with all that it has mapped by then.
 */
#include <sys/mman.h>

#include "formats/perfcore/writer.h"
#include "object/elf/elf_file.h"

static void begin_event(struct wm_perfcore_writer *writer, const char *type, int32_t pid,
			int32_t tid)
{
	wm_json_begin_object(&writer->json, NULL);
	wm_json_string(&writer->json, "type", type);
	wm_json_i64(&writer->json, "pid", pid);
	wm_json_i64(&writer->json, "tid", tid);
	wm_json_u64(&writer->json, "timestamp", writer->time / WM_MS);
}

void wm_perfcore_end(struct wm_perfcore_writer *writer, uint64_t lost, struct wm_words stack)
{
	wm_json_u64(&writer->json, "lost_samples", lost);
	wm_json_begin_array(&writer->json, "stack");
	for (size_t i = 0; i < stack.count; i++)
		wm_json_u64(&writer->json, NULL, stack.items[i]);
	wm_json_end_array(&writer->json);
	wm_json_end_object(&writer->json);
}

void wm_perfcore_put_string(struct wm_perfcore_writer *writer, const char *key, const char *text)
{
	uint32_t id = wm_strings_id(&writer->strings, text, strlen(text));

	writer->failed |= id == WM_NONE;
	wm_json_u64(&writer->json, key, id);
}

static void end_event(struct wm_perfcore_writer *writer)
{
	wm_perfcore_end(writer, 0, (struct wm_words){});
}

static void write_joined(struct wm_perfcore_writer *writer, const char *key, const char *first,
			 const char *second, const char *third)
{
	writer->scratch.size = 0;
	wm_out_printf(&writer->scratch, "%s%s%s", first, second, third);
	wm_json_string(&writer->json, key, wm_out_string(&writer->scratch));
}

struct mapper {
	struct wm_perfcore_writer *writer;
	int32_t pid;
	bool in_kernel;
};

static void begin_region(const struct mapper *mapper, uint64_t start, uint64_t end,
			 const char *name, const char *suffix)
{
	begin_event(mapper->writer, "mmap", mapper->pid, 0);
	wm_json_u64(&mapper->writer->json, "ptr", start);
	wm_json_u64(&mapper->writer->json, "size", end - start);
	write_joined(mapper->writer, "name", name, suffix, "");
}

/* The Profiler counts addresses from an object's lowest region, which Linux does not report. */
static void write_head(const struct mapper *mapper, const struct wm_mapping *text,
		       const struct wm_dso *dso)
{
	struct wm_symbolizer *symbolizer = wm_profile_symbolizer(mapper->writer->profile);
	const struct wm_binary *binary = wm_binaries_get(&symbolizer->binaries, text->dso);
	uint64_t size = text->offset;

	if (binary && binary->object && !dso->counts_from_base)
		wm_object_code_from_base(binary->object, text->offset, &size);
	if (!size || size > text->start)
		return;
	begin_region(mapper, text->start - size, text->start, dso->key.name, ": .rodata");
	end_event(mapper->writer);
}

static int write_mapping(const struct wm_mapping *mapping, void *context)
{
	const struct mapper *mapper = context;
	struct wm_perfcore_writer *writer = mapper->writer;
	const struct wm_machine *machine = wm_profile_machine(writer->profile);
	const struct wm_dso *dso = wm_machine_dso(machine, mapping->dso);
	bool certain, is_kernel = dso->kind == WM_DSO_KERNEL;
	struct wm_build_id id = wm_dsos_build_id(&machine->dsos, dso, &certain);
	char text[WM_BUILD_ID_TEXT];

	if (!(mapping->prot & PROT_EXEC)) {
		begin_region(mapper, mapping->start, mapping->end, dso->key.name, "");
		end_event(writer);
		return 0;
	}
	if (dso->kind == WM_DSO_FILE)
		write_head(mapper, mapping, dso);
	begin_region(mapper, mapping->start, mapping->end, wm_dso_mapped_name(dso),
		     mapper->in_kernel ? dso->symbol ?: "" : WM_PERFCORE_TEXT);
	if (!dso->counts_from_base)
		wm_json_u64(&writer->json, "offset",
			    is_kernel ? dso->load_address : mapping->offset);
	if (id.size && certain)
		wm_json_string(&writer->json, "build_id", wm_build_id_text(&id, text));
	end_event(writer);
	return 0;
}

static void tell_of_process(struct wm_perfcore_writer *writer, struct wm_perfcore_process *process,
			    const char *comm)
{
	const struct wm_machine *machine = wm_profile_machine(writer->profile);
	const struct wm_process *known = wm_machine_process(machine, process->key);
	struct mapper mapper = { writer, process->key };

	if (process->state == WM_PERFCORE_EXECS) {
		begin_event(writer, "process_exec", process->key, process->key);
	} else {
		begin_event(writer, "process_create", process->key, process->key);
		wm_json_i64(&writer->json, "parent_pid",
			    known && known->parent_pid > 0 ? known->parent_pid : process->key);
	}
	if (process->executable)
		wm_json_string(&writer->json, "executable", process->executable);
	else
		write_joined(writer, "executable", "<", comm, ">");
	end_event(writer);
	process->state = WM_PERFCORE_TOLD;
	process->instance = ++writer->instances;
	if (known)
		wm_space_visit(known->space, write_mapping, &mapper);
	if (!writer->kernel_told && machine->kernel->root) {
		mapper.in_kernel = true;
		wm_space_visit(machine->kernel, write_mapping, &mapper);
		writer->kernel_told = true;
	}
}

static struct wm_perfcore_process *process_of(struct wm_perfcore_writer *writer, int32_t pid)
{
	struct wm_perfcore_process *process = wm_table_put(&writer->processes, &pid);

	writer->failed |= !process;
	return process;
}

static void note_exit(struct wm_perfcore_writer *writer, int32_t pid)
{
	struct wm_perfcore_exit *exit = wm_table_put(&writer->exits, &pid);

	writer->failed |= !exit;
	if (exit)
		exit->time = writer->time;
}

static void tell_of_exit(struct wm_perfcore_writer *writer, struct wm_perfcore_exit *exit)
{
	begin_event(writer, "process_exit", exit->key, exit->key);
	end_event(writer);
	wm_table_get(&writer->processes, &exit->key)->state = WM_PERFCORE_GONE;
	wm_table_remove(&writer->exits, exit);
}

void wm_perfcore_tell_of_exits(struct wm_perfcore_writer *writer, uint64_t since)
{
	for (size_t i = writer->exits.count; i-- > 0;)
		if (writer->exits.items[i].time < since)
			tell_of_exit(writer, &writer->exits.items[i]);
}

/* Returns the thread, or NULL when memory runs out. */
static struct wm_perfcore_thread *introduce(struct wm_perfcore_writer *writer,
					    struct wm_perfcore_task task, int32_t parent_tid)
{
	struct wm_perfcore_process *process = process_of(writer, task.pid);
	struct wm_perfcore_thread *thread = wm_table_put(&writer->threads, &task.tid);

	writer->failed |= !thread;
	if (!process || !thread)
		return NULL;
	/* A process still runs after its exit is recorded, to free its memory. */
	if (process->state == WM_PERFCORE_GONE || wm_table_get(&writer->exits, &task.pid))
		note_exit(writer, task.pid);
	/* Until the kernel has mapped the next program, its work counts for the last. */
	if (process->state == WM_PERFCORE_UNTOLD || process->state == WM_PERFCORE_GONE ||
	    (process->state == WM_PERFCORE_EXECS && process->executable))
		tell_of_process(writer, process, task.comm);
	if (thread->instance == process->instance)
		return thread;
	*thread = (struct wm_perfcore_thread){ task.tid, process->instance };
	if (task.tid != task.pid && process->state == WM_PERFCORE_TOLD) {
		begin_event(writer, "thread_create", task.pid, task.tid);
		wm_json_i64(&writer->json, "parent_tid", parent_tid);
		end_event(writer);
	}
	return thread;
}

void wm_perfcore_begin(struct wm_perfcore_writer *writer, const char *type,
		       struct wm_perfcore_task task)
{
	struct wm_perfcore_thread *thread = introduce(writer, task, 0);

	begin_event(writer, type, task.pid, task.tid);
	if (thread && thread->comm != task.comm)
		wm_json_string(&writer->json, "comm", thread->comm = task.comm);
}

static void follow_mmap(struct wm_perfcore_writer *writer, const struct wm_record *record)
{
	const struct wm_machine *machine = wm_profile_machine(writer->profile);
	const struct wm_thread *thread = wm_table_get(&machine->threads, &record->mmap.tid);
	const struct wm_mapping *found =
		thread ? wm_space_find(thread->process->space, record->mmap.start) : NULL;
	struct wm_perfcore_process *process = found ? process_of(writer, thread->pid) : NULL;

	if (!process)
		return;

	const struct wm_dso *dso = wm_machine_dso(machine, found->dso);
	struct wm_mapping mapping = *found;

	if (!process->executable && dso->kind == WM_DSO_FILE && mapping.prot & PROT_EXEC) {
		process->executable = dso->key.name;
		if (process->state == WM_PERFCORE_TOLD)
			process->state = WM_PERFCORE_EXECS;
	}
	if (process->state == WM_PERFCORE_TOLD)
		write_mapping(&mapping, &(struct mapper){ writer, thread->pid });
	else if (process->state != WM_PERFCORE_GONE && process->executable &&
		 !wm_profile_is_filtered(writer->profile))
		tell_of_process(writer, process, thread->name);
}

static void follow_exec(struct wm_perfcore_writer *writer, int32_t pid)
{
	struct wm_perfcore_process *process = process_of(writer, pid);

	if (!process)
		return;
	process->executable = NULL;
	if (process->state != WM_PERFCORE_EXECS)
		process->state =
			process->state == WM_PERFCORE_TOLD ? WM_PERFCORE_EXECS : WM_PERFCORE_UNTOLD;
}

static void follow_fork(struct wm_perfcore_writer *writer, const struct wm_record *record)
{
	const struct wm_task *task = &record->task;
	const struct wm_thread *thread =
		wm_table_get(&wm_profile_machine(writer->profile)->threads, &task->tid);
	const struct wm_perfcore_process *parent = wm_table_get(&writer->processes, &task->ppid);
	bool was_running = record->header.misc & WM_MISC_FORK_EXEC;
	const char *executable = parent && !was_running ? parent->executable : NULL;
	struct wm_perfcore_process *process = process_of(writer, task->pid);
	struct wm_perfcore_thread *former = wm_table_get(&writer->threads, &task->tid);

	if (!process || !thread)
		return;

	struct wm_perfcore_exit *exit = wm_table_get(&writer->exits, &task->pid);

	if (exit)
		tell_of_exit(writer, exit);
	if (former)
		former->instance = 0;
	if (task->pid == task->tid && task->pid != task->ppid)
		*process = (struct wm_perfcore_process){ task->pid, .executable = executable };
	if (!was_running && !wm_profile_is_filtered(writer->profile))
		introduce(writer, (struct wm_perfcore_task){ task->pid, task->tid, thread->name },
			  task->ptid);
}

static void follow_exit(struct wm_perfcore_writer *writer, const struct wm_task *task)
{
	const struct wm_process *known =
		wm_machine_process(wm_profile_machine(writer->profile), task->pid);
	const struct wm_perfcore_thread *thread = wm_table_get(&writer->threads, &task->tid);
	struct wm_perfcore_process *process = wm_table_get(&writer->processes, &task->pid);

	if (!process || process->state == WM_PERFCORE_UNTOLD || process->state == WM_PERFCORE_GONE)
		return;
	if (task->tid != task->pid && thread && thread->instance == process->instance) {
		begin_event(writer, "thread_exit", task->pid, task->tid);
		end_event(writer);
	}
	if (known && !known->live_threads)
		note_exit(writer, task->pid);
}

void wm_perfcore_follow(struct wm_perfcore_writer *writer, const struct wm_item *item)
{
	const struct wm_record *record = &item->entry.record;
	uint32_t type = record->header.type;

	if ((type == WM_RECORD_MMAP || type == WM_RECORD_MMAP2) &&
	    wm_record_mode(record) != WM_MODE_KERNEL)
		follow_mmap(writer, record);
	else if (wm_is_exec(record->header))
		follow_exec(writer, record->comm.pid);
	else if (type == WM_RECORD_FORK)
		follow_fork(writer, record);
	else if (type == WM_RECORD_EXIT)
		follow_exit(writer, &record->task);
	else if (type == WM_RECORD_LOST)
		writer->lost += record->lost.count;
}

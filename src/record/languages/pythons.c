#include "record/languages/pythons.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>

#include "base/os/file.h"
#include "language/kinds.h"
#include "record/bpf/loader.h"
#include "record/target/running.h"

/* Prompt readings cost every sample a little, and switching them costs a call for each event. */
#define PATIENCE (1 * WM_SECOND)
#define NAME_INTERVAL (200 * WM_MS)

enum { LONGEST_THREAD_NAME = 64 };

void wm_pythons_free(struct wm_pythons *pythons)
{
	wm_prompt_stop(&pythons->prompt);
	wm_table_free(&pythons->threads);
	wm_vec_free(&pythons->attached);
}

/* From the 26th and 28th fields of its stat file, of which the name is the second. */
static bool identify(int32_t pid, struct wm_python_program *program)
{
	enum { NAME = 2, START_CODE = 26, START_STACK = 28 };
	char path[32], line[1024];

	snprintf(path, sizeof(path), "/proc/%d/stat", pid);

	const char *at = wm_read_line(path, line, sizeof(line)) == 0 ? strrchr(line, ')') : NULL;

	for (int field = NAME + 1; at && field <= START_STACK && (at = strchr(at + 1, ' '));
	     field++)
		if (field == START_CODE)
			program->start_code = strtoull(at, NULL, 10);
	program->start_stack = at ? strtoull(at, NULL, 10) : 0;
	return program->start_stack;
}

int wm_pythons_know(struct wm_pythons *pythons, int32_t pid,
		    const struct wm_python_version *version)
{
	const struct wm_record_context *context = pythons->context;
	struct wm_python_program program;

	pythons->count = wm_readings_know(context->readings, pid, version);
	if (version && context->bpf && identify(pid, &program))
		wm_bpf_add_python(context->bpf, &program, &version->layout);
	return version && !context->bpf ? wm_prompt_switch(&pythons->prompt, pythons->sampler, true)
					: 0;
}

struct foresight {
	struct wm_pythons *pythons;
	struct wm_memory *memory;
};

static int open_vm(const struct foresight *foresight, struct wm_object *object,
		   const struct wm_mmap *map)
{
	WM_CLEANUP(wm_exports_free) struct wm_exports exports = {};
	struct wm_vm vm = { .exports = &exports, .memory = foresight->memory };

	if (wm_exports_read(&exports, object, wm_python_ops.prefixes) < 0)
		return -ENOMEM;
	if (!wm_vm_bias(object, map, &vm.bias) || wm_python_ops.open(&vm, &(struct wm_error){}) < 0)
		return 0;

	int rc = wm_pythons_know(foresight->pythons, map->pid,
				 &((struct wm_python *)vm.state)->version);

	wm_python_ops.close(&vm);
	return rc;
}

/* One by another name is found a moment later, when the converter opens all files. */
static int look_at_mapping(void *context, struct wm_record *record)
{
	const struct foresight *foresight = context;
	const struct wm_mmap *map = &record->mmap;
	char path[PATH_MAX + 32];
	struct wm_object *object;
	struct stat status;

	if (record->header.type != WM_RECORD_MMAP2 ||
	    !(wm_starts_with(wm_base_name(map->path), "python") ||
	      wm_starts_with(wm_base_name(map->path), "libpython")))
		return 0;
	snprintf(path, sizeof(path), "/proc/%d/root%s", map->pid, map->path);

	WM_AUTO_CLOSE int fd = wm_open_regular(path, &status);

	if (fd < 0 || status.st_ino != map->inode.number ||
	    wm_object_open(wm_take_fd(&fd), map->path,
			   &foresight->pythons->context->options->lookup.search, &object,
			   &(struct wm_error){}) < 0)
		return 0;

	int rc = open_vm(foresight, object, map);

	wm_object_close(object);
	return rc;
}

int wm_pythons_foresee(struct wm_pythons *pythons, int32_t pid, struct wm_memory *memory)
{
	return wm_describe_running(
		pid, false,
		(struct wm_record_sink){ look_at_mapping, &(struct foresight){ pythons, memory } });
}

int wm_pythons_refresh(struct wm_pythons *pythons, uint64_t time)
{
	if (pythons->count)
		pythons->last_seen = time;
	else if (time > pythons->last_seen + PATIENCE)
		wm_prompt_switch(&pythons->prompt, pythons->sampler, false);
	return wm_readings_refresh(pythons->context->readings, time);
}

int wm_pythons_detach_reading(struct wm_pythons *pythons, struct wm_sample *sample)
{
	struct wm_python_footer footer;
	size_t size = WM_MIN(sample->stack_used, sample->stack.size);

	pythons->attached.count = 0;
	if (size < sizeof(footer))
		return 0;
	size -= sizeof(footer);
	memcpy(&footer, sample->stack.data + size, sizeof(footer));
	if (footer.magic != WM_PYTHON_FOOTER_MAGIC || footer.size > size ||
	    footer.size < sizeof(struct wm_python_reading))
		return 0;
	sample->stack_used = size - footer.size;
	if (!wm_vec_append(&pythons->attached, sample->stack.data + sample->stack_used,
			   footer.size))
		return -ENOMEM;
	if (wm_python_reading_size((const void *)pythons->attached.items) > footer.size)
		pythons->attached.count = 0;
	return 0;
}

void wm_pythons_find_reading(struct wm_pythons *pythons, const struct wm_attr *attr,
			     const struct wm_sample *sample, uint64_t sp, struct wm_python *python)
{
	bool is_of_time =
		attr->sample_period && (wm_attr_is_clock(attr) || wm_attr_is_cycles(attr));

	python->doubt = 0;
	python->codes.notes = (struct wm_bytes){};
	if (!pythons->attached.count) {
		wm_readings_find(pythons->context->readings, sample, sp, is_of_time, python);
		return;
	}
	python->reading = (const void *)pythons->attached.items;

	size_t size = wm_python_reading_size(python->reading);

	python->codes.notes =
		(struct wm_bytes){ pythons->attached.items + size, pythons->attached.count - size };
}

int wm_pythons_name_thread(struct wm_pythons *pythons, struct wm_vm *vm,
			   const struct wm_sample *sample, struct wm_record_sink sink)
{
	const struct wm_python_reading *reading = ((struct wm_python *)vm->state)->reading;
	char name[LONGEST_THREAD_NAME];

	if (sample->tid == sample->pid || !reading || !reading->count)
		return 0;

	struct wm_named_thread *thread = wm_table_put(&pythons->threads, &sample->tid);

	if (!thread || sample->time < thread->next_look)
		return thread ? 0 : -ENOMEM;
	thread->next_look = sample->time + NAME_INTERVAL;
	if (!wm_python_thread_name(vm, name, sizeof(name)) ||
	    thread->hash == wm_hash(name, strlen(name)))
		return 0;
	thread->hash = wm_hash(name, strlen(name));

	struct wm_record record =
		wm_synthesize(WM_RECORD_COMM, 0, sample->pid, sample->tid, sample->time);

	record.comm = (struct wm_comm){ sample->pid, sample->tid, name };
	return sink.take(sink.context, &record);
}

void wm_pythons_forget_thread(struct wm_pythons *pythons, int32_t tid)
{
	struct wm_named_thread *thread = wm_table_get(&pythons->threads, &tid);

	if (thread)
		wm_table_remove(&pythons->threads, thread);
	wm_readings_forget_thread(pythons->context->readings, tid);
}

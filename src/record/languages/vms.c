#include "record/languages/vms.h"

#include "base/os/clock.h"
#include "language/kinds.h"

#define RETRY_INTERVAL (5 * WM_MS)

enum { CACHED_PAGES = 2048 };

static void aim(struct wm_vms *vms, const struct wm_vm_process *process, int32_t tid, uint64_t time)
{
	vms->memory = (struct wm_memory){ CACHED_PAGES, vms->memory.pages, process->key,
					  tid,          process->serial,   time };
}

int wm_vms_begin(struct wm_vms *vms, struct wm_sampler *sampler, struct wm_tracker *tracker,
		 struct wm_record_sink sink)
{
	struct wm_record_context *context = sampler->context;
	const struct wm_record_options *options = context->options;
	WM_AUTO_VEC wm_u64_vec pids = {};

	vms->tracker = tracker;
	/* Overwritten rings are read long after their samples, when the memory has moved on. */
	if (options->no_runtimes || options->overwrite ||
	    wm_call_graph_of(options) != WM_CALL_GRAPH_DWARF)
		return 0;
	if (wm_readings_create(&context->readings) < 0 ||
	    wm_target_list_running(context->target, &pids) == -ENOMEM)
		return -ENOMEM;
	*vms = (struct wm_vms){ context, tracker, sink, { context, sampler } };
	wm_vec_each(pid, &pids) {
		aim(vms, &(struct wm_vm_process){ (int32_t)*pid, ++vms->serials }, (int32_t)*pid,
		    0);
		if (wm_pythons_foresee(&vms->pythons, (int32_t)*pid, &vms->memory) < 0)
			return -ENOMEM;
	}
	return 0;
}

static void close_all(struct wm_vm_process *process)
{
	for (size_t i = 0; i < WM_LANGUAGES; i++)
		if (process->slots[i].vm.state)
			process->slots[i].vm.ops->close(&process->slots[i].vm);
}

void wm_vms_free(struct wm_vms *vms)
{
	wm_pythons_free(&vms->pythons);
	wm_vec_each(process, &vms->processes)
		close_all(process);
	wm_vec_each(binary, &vms->binaries) {
		if (binary->exports)
			wm_exports_free(binary->exports);
		free(binary->exports);
	}
	wm_table_free(&vms->processes);
	wm_table_free(&vms->binaries);
	wm_memory_free(&vms->memory);
	wm_vec_free(&vms->frames);
	wm_vec_free(&vms->chain);
	wm_vec_free(&vms->translated);
}

int wm_vms_refresh(struct wm_vms *vms, uint64_t time)
{
	return vms->context ? wm_pythons_refresh(&vms->pythons, time) : 0;
}

/* Whether root must not open with its own rights the source files that the process names. */
static bool is_doubted(int32_t pid, bool if_gone)
{
	struct wm_proc_status status;
	WM_AUTO_CLOSE int root = wm_proc_open_other_root(pid);

	return root >= 0 ||
	       (wm_proc_read_status(pid, &status) < 0 ? if_gone : status.credentials.user);
}

/* A server's worker begins as root, and then gives that up. One look serves all earlier samples. */
static void reconsider(struct wm_vm_slot *slot, const struct wm_sample *sample)
{
	if (!slot->vm.state || slot->vm.dso % 2 || sample->time < slot->trusted_until)
		return;
	slot->trusted_until = wm_record_time();
	slot->vm.dso += is_doubted(sample->pid, false);
}

/* The memory must be aimed at the process. */
static int try_to_open(struct wm_vms *vms, struct wm_vm_slot *slot)
{
	struct wm_vm *vm = &slot->vm;
	struct wm_error err = {};

	if (!vm->ops || vm->state || vms->memory.since < slot->next_try)
		return 0;

	int rc = vm->ops->open(vm, &err);

	if (rc == -EAGAIN && vms->memory.is_refused)
		rc = wm_fail(&err, ENOTSUP, "this user may not read the process's memory");
	if (rc == -ENOTSUP)
		wm_warn(vms->context->warnings, "only native frames for %s: %s",
			wm_language_dso_name(vm->ops->language), err.message);
	slot->next_try = rc == -ENOTSUP ? UINT64_MAX : vms->memory.since + RETRY_INTERVAL;
	if (rc < 0)
		return rc == -ENOMEM ? rc : 0;
	vm->dso = 2 * vm->ops->language + is_doubted(vms->memory.pid, true);
	return vm->ops == &wm_python_ops
		       ? wm_pythons_know(&vms->pythons, vms->memory.pid,
					 &((struct wm_python *)vm->state)->version)
		       : 0;
}

static int add_vm(struct wm_vms *vms, const struct wm_record *record, int32_t pid, struct wm_vm vm)
{
	struct wm_process *known = wm_machine_process(&vms->tracker->machine, pid);
	struct wm_vm_process *process = known ? wm_table_put(&vms->processes, &pid) : NULL;

	if (!process)
		return known ? -ENOMEM : 0;

	struct wm_vm_slot *slot = &process->slots[vm.ops->language];

	known->has_vm = true;
	process->serial = process->serial ?: ++vms->serials;
	if (slot->vm.ops)
		return 0;
	slot->vm = (struct wm_vm){ vm.ops, vm.exports, vm.bias, &vms->memory,
				   &vms->tracker->symbolizer.language_frames };
	aim(vms, process, pid, record->sample.time);
	/* The others can wait for a sample, which most children that they fork never have. */
	return vm.ops == &wm_python_ops ? try_to_open(vms, slot) : 0;
}

static void end_process(struct wm_vms *vms, int32_t pid)
{
	struct wm_vm_process *process = wm_table_get(&vms->processes, &pid);
	struct wm_process *known = wm_machine_process(&vms->tracker->machine, pid);

	if (!process)
		return;
	if (known)
		known->has_vm = false;
	wm_pythons_know(&vms->pythons, pid, NULL);
	wm_pythons_forget_thread(&vms->pythons, pid);
	close_all(process);
	wm_table_remove(&vms->processes, process);
}

static const struct wm_vm_binary *examine(struct wm_vms *vms, uint32_t dso,
					  struct wm_object *object)
{
	WM_CLEANUP(wm_exports_free) struct wm_exports exports = {};
	struct wm_vm_binary *binary = wm_table_get(&vms->binaries, &dso);
	const struct wm_vm_ops *ops;

	if (binary)
		return binary;
	if (wm_vm_kind_of(object, &ops, &exports) < 0 ||
	    !(binary = wm_table_put(&vms->binaries, &dso)) ||
	    (ops && !(binary->exports = malloc(sizeof(exports)))))
		return NULL;
	if (ops) {
		binary->ops = ops;
		*binary->exports = exports;
		exports = (struct wm_exports){};
	}
	return binary;
}

static int follow_mapping(struct wm_vms *vms, const struct wm_record *record)
{
	const struct wm_mmap *map = &record->mmap;
	const struct wm_process *process = wm_machine_process(&vms->tracker->machine, map->pid);
	const struct wm_mapping *mapping =
		process ? wm_space_find(process->space, map->start) : NULL;

	if (!mapping || !(mapping->prot & PROT_EXEC) ||
	    wm_machine_dso(&vms->tracker->machine, mapping->dso)->kind != WM_DSO_FILE)
		return 0;

	const struct wm_binary *file =
		wm_binaries_get(&vms->tracker->symbolizer.binaries, mapping->dso);

	if (!file || !file->object)
		return file ? 0 : -ENOMEM;

	const struct wm_vm_binary *binary = examine(vms, mapping->dso, file->object);

	if (!binary)
		return -ENOMEM;

	struct wm_vm vm = { binary->ops, binary->exports };

	return vm.ops && wm_vm_bias(file->object, map, &vm.bias) ? add_vm(vms, record, map->pid, vm)
								 : 0;
}

static int follow_fork(struct wm_vms *vms, const struct wm_record *record)
{
	const struct wm_task *task = &record->task;
	int rc = 0;

	if (task->pid != task->tid || task->pid == task->ppid)
		return 0;
	end_process(vms, task->pid);
	for (size_t i = 0; i < WM_LANGUAGES && rc == 0; i++) {
		const struct wm_vm_process *parent = wm_table_get(&vms->processes, &task->ppid);

		if (parent && parent->slots[i].vm.ops && !(record->header.misc & WM_MISC_FORK_EXEC))
			rc = add_vm(vms, record, task->pid, parent->slots[i].vm);
	}
	return rc;
}

static void follow_exit(struct wm_vms *vms, const struct wm_task *task)
{
	const struct wm_process *process = wm_machine_process(&vms->tracker->machine, task->pid);

	wm_pythons_forget_thread(&vms->pythons, task->tid);
	if (!process || !process->live_threads)
		end_process(vms, task->pid);
}

int wm_vms_follow(struct wm_vms *vms, const struct wm_record *record)
{
	uint32_t type = vms->context ? record->header.type : 0;

	if (type == WM_RECORD_EXIT)
		follow_exit(vms, &record->task);
	else if (type && wm_is_exec(record->header))
		end_process(vms, record->comm.pid);
	return type == WM_RECORD_MMAP2  ? follow_mapping(vms, record)
	       : type == WM_RECORD_FORK ? follow_fork(vms, record)
					: 0;
}

static bool guide(void *context, const struct wm_walk *walk, struct wm_walk_frame *caller,
		  enum wm_outcome *outcome)
{
	struct wm_vms *vms = context;

	vms->frames.items[walk->count - 1] =
		(struct wm_native_frame){ walk->addresses[walk->count - 1], walk->frame,
					  walk->rule.flags & WM_RULE_GENERATED };
	vms->frames.count = walk->count;
	if (walk->count == 1) {
		vms->stack.copy = walk->stack;
		vms->stack.registers = walk->registers;
	}
	for (size_t i = 0; i < WM_LANGUAGES; i++) {
		struct wm_vm *vm = &vms->current->slots[i].vm;

		if (vm->state && vm->ops->step && vm->ops->step(vm, walk, caller, outcome))
			return true;
	}
	return false;
}

static bool is_generated(const struct wm_vms *vms, const struct wm_view *view, uint64_t address)
{
	const struct wm_mapping *mapping = wm_space_find(view->process->space, address);

	return mapping && wm_machine_dso(&vms->tracker->machine, mapping->dso)->kind == WM_DSO_JIT;
}

/*
 * Gives the stack these addresses, each with what the guide saw of its frame. It saw none of those
 * that frame pointers added beyond the copy.
 */
static void describe_frames(struct wm_vms *vms, const struct wm_view *view,
			    const uint64_t *addresses, size_t count)
{
	struct wm_native_frame *frames = vms->frames.items;

	for (size_t i = 0; i < count; i++)
		if (i >= vms->frames.count || frames[i].address != addresses[i])
			frames[i] = (struct wm_native_frame){
				addresses[i], .is_generated = is_generated(vms, view, addresses[i])
			};
	vms->stack.frames = frames;
	vms->stack.count = vms->frames.count = count;
}

/* Leaves the addresses in translated. Of two languages in one process, each stack has the first. */
static int translate(struct wm_vms *vms, const struct wm_attr *attr, const struct wm_sample *sample,
		     uint64_t sp)
{
	bool has_language = false;
	int rc = 0;

	for (size_t i = 0; i < WM_LANGUAGES && rc == 0 && !has_language; i++) {
		struct wm_vm *vm = &vms->current->slots[i].vm;

		if (!vm->state)
			continue;
		if (vm->ops == &wm_python_ops) {
			wm_pythons_find_reading(&vms->pythons, attr, sample, sp, vm->state);
			rc = wm_pythons_name_thread(&vms->pythons, vm, sample, vms->sink);
		}
		vms->translated.count = 0;
		rc = rc ?: vm->ops->translate(vm, &vms->stack, &vms->translated);
		wm_vec_each(address, &vms->translated)
			has_language |= wm_is_language_address(*address);
	}
	return rc < 0 ? rc : has_language;
}

static int rewrite_chain(struct wm_vms *vms, struct wm_record *record, struct wm_unwound *user)
{
	struct wm_sample *sample = &record->sample;
	size_t kept = sample->callchain.count - user->count;
	size_t count = WM_MIN(vms->translated.count, (size_t)WM_MAX_FRAMES);
	bool is_cut = !vms->stack.is_whole || count < vms->translated.count;

	vms->chain.count = 0;
	if (!wm_vec_append(&vms->chain, sample->callchain.items, kept) ||
	    !wm_vec_append(&vms->chain, vms->translated.items, count) ||
	    (is_cut && !wm_vec_push(&vms->chain, 0)))
		return -ENOMEM;
	/* Readers take the ip for the innermost frame. */
	if (wm_record_mode(record) == WM_MODE_USER && sample->ip &&
	    vms->translated.items[0] != user->addresses[0])
		sample->ip = vms->translated.items[0];
	sample->callchain = (struct wm_words){ vms->chain.items, vms->chain.count };
	user->addresses = vms->chain.items + kept;
	user->count = vms->chain.count - kept;
	return 0;
}

int wm_vms_unwind(struct wm_vms *vms, const struct wm_view *view, const struct wm_attr *attr,
		  struct wm_record *record, struct wm_unwound *user)
{
	struct wm_chain_maker *maker = &vms->tracker->maker;
	int rc = wm_pythons_detach_reading(&vms->pythons, &record->sample);

	vms->current = wm_table_get(&vms->processes, &view->process->pid);
	if (!vms->current)
		return rc ?: wm_tracker_unwind(vms->tracker, view, attr, record, user);
	aim(vms, vms->current, record->sample.tid, record->sample.time);
	for (size_t i = 0; i < WM_LANGUAGES && rc == 0; i++) {
		reconsider(&vms->current->slots[i], &record->sample);
		rc = try_to_open(vms, &vms->current->slots[i]);
	}
	if (rc < 0 || !wm_vec_reserve(&vms->frames, WM_MAX_FRAMES + 1))
		return -ENOMEM;
	vms->frames.count = 0;
	maker->guide = &(struct wm_guide){ guide, vms };
	rc = wm_tracker_unwind(vms->tracker, view, attr, record, user);
	maker->guide = NULL;
	if (rc < 0 || !vms->frames.count || !user->count)
		return rc;
	vms->stack.is_whole = user->end == WM_UNWIND_ROOT;
	describe_frames(vms, view, user->addresses, user->count - !vms->stack.is_whole);
	rc = translate(vms, attr, &record->sample, user->sp);
	return rc > 0 ? rewrite_chain(vms, record, user) : rc;
}

uint64_t wm_vms_gil_around(struct wm_vms *vms, int32_t pid, uint64_t futex)
{
	const struct wm_vm_process *process = wm_table_get(&vms->processes, &pid);
	const struct wm_python *python = process ? process->slots[WM_PYTHON].vm.state : NULL;

	if (!python)
		return 0;
	aim(vms, process, pid, wm_record_time());
	return wm_python_gil_around((struct wm_python_heap){ &vms->memory, &python->version },
				    futex);
}

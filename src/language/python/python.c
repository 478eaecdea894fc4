#include "language/python/python.h"

#include "language/python/evaluator.h"

static struct wm_python_heap heap_of(const struct wm_vm *vm)
{
	return (struct wm_python_heap){ vm->memory, &((struct wm_python *)vm->state)->version };
}

static uint64_t find_symbol(void *vm, const char *name)
{
	return wm_vm_symbol(vm, name);
}

static uint64_t read_word(void *vm, uint64_t address)
{
	return wm_memory_word(((struct wm_vm *)vm)->memory, address);
}

static int open_python(struct wm_vm *vm, struct wm_error *err)
{
	WM_AUTO_FREE struct wm_python *python = calloc(1, sizeof(*python));
	const char *problem;
	int rc = python ? wm_python_version_read(
				  (struct wm_python_binary){ find_symbol, read_word, vm },
				  &python->version, &problem)
			: -ENOMEM;

	if (rc == -ENOTSUP)
		return wm_fail(err, ENOTSUP, "Python %u.%u %s", python->version.major,
			       python->version.minor, problem);
	if (rc < 0 ||
	    !wm_memory_read(vm->memory, python->version.layout.interpreters, &(char){ 0 }, 1))
		return rc ?: -EAGAIN;
	vm->state = wm_take(python);
	return 0;
}

static void close_python(struct wm_vm *vm)
{
	wm_python_codes_free(&((struct wm_python *)vm->state)->codes);
	free(wm_take(vm->state));
}

/* A native stack and a reading, both gone through from the inside out. */
struct merge {
	struct wm_vm *vm;
	const struct wm_native_stack *stack;
	wm_u64_vec *chain;
	const struct wm_python_frame *next, *end;
	size_t calls_to_pass; /* of the evaluator, before the one that runs next */
	bool lacks_inner;     /* frames that were within next */
	bool lacks_line;      /* of next */
	bool lacks_outer;
	bool fits;
};

static void add(struct merge *merge, uint64_t address)
{
	merge->fits &= wm_vec_push(merge->chain, address);
}

static void add_unknown(struct merge *merge)
{
	uint64_t unknown = wm_vm_address(merge->vm, 0);

	if (!merge->chain->count || *wm_vec_last(merge->chain) != unknown)
		add(merge, unknown);
}

/* The last of the frames that one call of the evaluator runs. */
static const struct wm_python_frame *end_of_group(const struct merge *merge)
{
	const struct wm_python_frame *last = merge->next;

	while (!last->anchor && last + 1 < merge->end)
		last++;
	return last;
}

static void add_group(struct merge *merge)
{
	struct wm_python *python = merge->vm->state;
	const struct wm_python_frame *last = end_of_group(merge);

	if (merge->lacks_inner && python->version.layout.style != WM_PYTHON_ONE_EACH)
		add_unknown(merge);
	merge->lacks_inner = false;
	for (; merge->next <= last; merge->next++) {
		struct wm_python_frame frame = *merge->next;

		frame.instruction =
			merge->lacks_line ? WM_PYTHON_NO_INSTRUCTION : frame.instruction;
		merge->lacks_line = false;

		uint32_t number = wm_python_name_frame(&python->codes, heap_of(merge->vm),
						       merge->vm->frames, &frame);

		if (number != WM_NONE)
			add(merge, wm_vm_address(merge->vm, number));
	}
	if (!last->anchor && merge->lacks_outer)
		add_unknown(merge);
}

static enum wm_python_role role_of(const struct merge *merge, size_t i)
{
	return wm_python_role_at(merge->vm->exports,
				 merge->stack->frames[i].address - (i > 0) - merge->vm->bias);
}

/* Whether the native frame is the call that runs the next frames. */
static bool runs_next(struct merge *merge, size_t i)
{
	const struct wm_python *python = merge->vm->state;
	const struct wm_native_frame *frame = &merge->stack->frames[i];

	if (merge->next == merge->end)
		return false;

	uint64_t anchor = end_of_group(merge)->anchor;
	uint64_t top = i + 1 < merge->stack->count ? frame[1].at.sp : 0;

	if (python->version.layout.style != WM_PYTHON_ONE_EACH && anchor && top)
		return anchor >= frame->at.sp && anchor < top;
	if (role_of(merge, i) != WM_PYTHON_EVALUATOR)
		return false;
	if (!merge->calls_to_pass)
		return true;
	merge->calls_to_pass--;
	return false;
}

/* Without anchors there is only counting. A call that is just beginning or ending has no frame. */
static void count_calls(struct merge *merge)
{
	size_t calls = 0, frames = (size_t)(merge->end - merge->next);

	for (size_t i = 0; i < merge->stack->count; i++)
		calls += role_of(merge, i) == WM_PYTHON_EVALUATOR;
	if (merge->lacks_inner && (!merge->stack->is_whole || calls < frames))
		merge->next = merge->end;
	else if (merge->stack->is_whole && !merge->lacks_outer &&
		 (merge->lacks_inner || calls == frames + 1))
		merge->calls_to_pass = calls - frames;
}

/* With -X perf, each call comes through a trampoline, which a perf map names after the function. */
static bool has_trampoline(const struct wm_native_stack *stack, size_t i)
{
	return i + 1 < stack->count && stack->frames[i + 1].is_generated;
}

static void merge_frames(struct merge *merge)
{
	bool has_begun = false;

	for (size_t i = 0; i < merge->stack->count; i++) {
		enum wm_python_role role = role_of(merge, i);

		if (runs_next(merge, i)) {
			add_group(merge);
			has_begun = true;
			i += has_trampoline(merge->stack, i);
		} else if (role == WM_PYTHON_OTHER) {
			add(merge, merge->stack->frames[i].address);
		} else if (role == WM_PYTHON_EVALUATOR && !has_trampoline(merge->stack, i) &&
			   (has_begun || merge->lacks_inner || merge->next == merge->end)) {
			add_unknown(merge);
		}
	}
	/* Python's frames go on where the native ones are cut. */
	while (!merge->stack->is_whole && has_begun && merge->next < merge->end)
		add_group(merge);
	if (!has_begun && merge->next < merge->end)
		add_unknown(merge);
}

static int translate(struct wm_vm *vm, const struct wm_native_stack *stack, wm_u64_vec *chain)
{
	const struct wm_python *python = vm->state;
	const struct wm_python_reading *reading = python->reading;
	struct merge merge = { vm, stack, chain, .fits = true };

	if (reading) {
		merge.next = wm_python_frames(reading) + python->doubt / 2;
		merge.end = wm_python_frames(reading) + reading->count;
		merge.lacks_inner = python->doubt;
		merge.lacks_line = python->doubt % 2;
		merge.lacks_outer = !reading->is_whole;
	}
	if (reading && python->version.layout.style == WM_PYTHON_ONE_EACH)
		count_calls(&merge);
	merge_frames(&merge);
	return merge.fits ? 0 : -ENOMEM;
}

const struct wm_vm_ops wm_python_ops = {
	WM_PYTHON,   "Py_GetVersion", wm_python_prefixes,     wm_python_find_cold_part,
	open_python, close_python,    .translate = translate,
};

/* The thread's first function is Thread._bootstrap, whose first local is the thread. */
bool wm_python_thread_name(struct wm_vm *vm, char *name, size_t size)
{
	enum { TAG_BITS = 3 };
	struct wm_python *python = vm->state;
	const struct wm_python_reading *reading = python->reading;
	struct wm_python_heap heap = heap_of(vm);
	struct wm_place place;

	if (!reading || !reading->count || !reading->is_whole)
		return false;
	wm_language_frames_describe(
		vm->frames,
		wm_python_name_frame(&python->codes, heap, vm->frames,
				     &wm_python_frames(reading)[reading->count - 1]),
		&place);
	if (!place.depth || !wm_ends_with(place.frames[0].function, "_bootstrap"))
		return false;

	uint64_t thread = wm_memory_word(vm->memory, reading->root + python->version.frame_locals);

	return wm_python_string(heap,
				wm_python_attribute(heap, thread & ~(uint64_t)TAG_BITS, "_name"),
				name, size) &&
	       name[0];
}

uint64_t wm_python_gil_around(struct wm_python_heap heap, uint64_t address)
{
	enum { MOST_INTERPRETERS = 256, SIZE = WM_ARCH_HOST == WM_ARCH_ARM64 ? 224 : 208 };
	const struct wm_python_version *version = heap.version;
	uint64_t interpreter = wm_memory_word(heap.memory, version->layout.interpreters);

	if (!version->interpreter_gil)
		return address - version->gil < SIZE ? version->gil : 0;
	for (int i = 0; i < MOST_INTERPRETERS && interpreter; i++) {
		uint64_t gil = wm_memory_word(heap.memory, interpreter + version->interpreter_gil);

		if (address - gil < SIZE)
			return gil;
		interpreter =
			wm_memory_word(heap.memory, interpreter + version->layout.interpreter_next);
	}
	return 0;
}

uint64_t wm_python_gil_holder(struct wm_python_heap heap, uint64_t gil)
{
	uint64_t last_holder = gil + (heap.version->is_free_threaded ? 16 : 8);
	bool is_locked = wm_memory_int(heap.memory, last_holder + sizeof(uint64_t)) > 0;

	return is_locked ? wm_memory_word(heap.memory, last_holder) : 0;
}

/*
 * Makes a process's memory and a stack out of any bytes, and has each virtual machine read them.
 * Most words become pointers or small numbers, so that walks get somewhere, and often in circles.
 */
#pragma once

#include "base/cursor.h"
#include "language/hotspot/hotspot.h"
#include "language/python/python.h"

enum { HEAP_WORDS = 4096, STACK_FRAMES = 24, TYPE_WORDS = 8 };

struct scene {
	uint64_t heap[HEAP_WORDS] __attribute__((aligned(64)));
	uint64_t types[4][TYPE_WORDS];
	struct wm_native_frame frames[STACK_FRAMES];
	struct wm_cursor input;

	struct wm_memory memory;
	struct wm_exports exports;
	struct wm_language_frames names;
	wm_u64_vec chain;
};

static inline uint64_t some_word(struct scene *scene)
{
	uint16_t choice = wm_cursor_u16(&scene->input), value = choice / 16;

	switch (choice % 16) {
	case 0:
		return 0;
	case 1:
		return wm_cursor_u64(&scene->input);
	case 2:
		return value % 256;
	case 3:
		return value % 8 | (uint64_t)(value / 8 % 8) << 32;
	case 4:
	case 5:
		return (uint64_t)scene->types[value % WM_COUNT(scene->types)];
	case 6:
		return (uint64_t)&scene->heap[value] + 1;
	default:
		return (uint64_t)&scene->heap[value];
	}
}

static inline void make_scene(struct scene *scene)
{
	static const char *const type_names[] = { "code", "str", "bytes", "dict" };

	for (size_t i = 0; i < WM_COUNT(type_names); i++)
		scene->types[i][3] = scene->types[i][5] = (uint64_t)type_names[i];
	for (size_t i = 0; i < STACK_FRAMES; i++) {
		uint64_t pc = some_word(scene), sp = (uint64_t)&scene->heap[i * 16];

		scene->frames[i] = (struct wm_native_frame){
			pc, { pc, sp, sp + 14 * sizeof(uint64_t), i == 0, true }, pc & 8
		};
	}
	for (size_t i = 0; i < HEAP_WORDS; i++)
		scene->heap[i] = some_word(scene);
	scene->memory = (struct wm_memory){ 16, NULL, getpid(), getpid(), 1 };
}

static inline void translate(struct scene *scene, struct wm_vm *vm)
{
	struct wm_native_stack stack = { scene->frames, STACK_FRAMES, scene->heap[0] & 8,
					 wm_stack_over(
						 (struct wm_bytes){ (const uint8_t *)scene->heap,
								    sizeof(scene->heap) },
						 (uint64_t)scene->heap, sizeof(uint64_t)) };
	static struct wm_place place;

	for (size_t i = 0; i < STACK_FRAMES && vm->ops->step; i++) {
		struct wm_walk walk = { .stack = stack.copy, .frame = scene->frames[i].at };

		vm->ops->step(vm, &walk, &(struct wm_walk_frame){},
			      &(enum wm_outcome){ WM_STEPPED });
	}
	scene->chain.count = 0;
	if (vm->ops->translate(vm, &stack, &scene->chain) < 0)
		abort();
	wm_vec_each(address, &scene->chain)
		if (wm_is_language_address(*address))
			wm_language_frames_describe(&scene->names,
						    wm_language_address_number(*address), &place);
}

static inline void read_as_python(struct scene *scene, uint32_t minor)
{
	static uint64_t number;
	struct wm_vm vm = { &wm_python_ops, &scene->exports, 0, &scene->memory, &scene->names };
	WM_AUTO_FREE struct wm_python_reader *reader = wm_python_reader_create();
	char name[64];

	number = 0x030000f0 | minor << 16;
	wm_exports_add(&scene->exports, (struct wm_export){ "Py_Version", (uint64_t)&number });
	wm_exports_add(&scene->exports, (struct wm_export){ "_PyRuntime", (uint64_t)scene->heap });
	wm_exports_add(&scene->exports,
		       (struct wm_export){ "_PyEval_EvalFrameDefault", (uint64_t)scene->heap + 8,
					   sizeof(scene->heap) / 2 });
	if (!reader || vm.ops->open(&vm, &(struct wm_error){}) < 0)
		return;

	struct wm_python *python = vm.state;
	struct wm_python_heap heap = { vm.memory, &python->version };

	python->reading = wm_python_read(reader, vm.memory, &python->version.layout,
					 (uint64_t)&scene->heap[HEAP_WORDS / 2],
					 &(struct wm_python_recollection){});
	python->doubt = scene->heap[1] & 8 ? scene->heap[2] % (2 * python->reading->count + 1) : 0;
	translate(scene, &vm);
	wm_python_thread_name(&vm, name, sizeof(name));
	wm_python_gil_holder(heap, wm_python_gil_around(heap, scene->heap[3]));
	for (size_t i = 0; i < STACK_FRAMES; i++) {
		wm_python_string(heap, wm_python_attribute(heap, scene->heap[i], "_name"), name,
				 sizeof(name));
		wm_python_line(minor, (struct wm_bytes){ (const uint8_t *)scene->heap, i * i }, 1,
			       (int32_t)scene->heap[i]);
	}
	vm.ops->close(&vm);
}

/* Its layouts are arbitrary too, as they are in a process that describes itself falsely. */
static inline void read_as_hotspot(struct scene *scene, uint32_t version)
{
	static const char *const names[] = { "nmethod", "Interpreter", "stub" };
	struct wm_hotspot *hotspot = calloc(1, sizeof(*hotspot));
	struct wm_vm vm = { &wm_hotspot_ops, &scene->exports, 0,
			    &scene->memory,  &scene->names,   .state = hotspot };
	uint64_t *heap = scene->heap, base = (uint64_t)heap;

	if (!hotspot)
		return;
	for (size_t i = 0; i < offsetof(struct wm_hotspot_layout, version) / sizeof(uint64_t); i++)
		memcpy((uint64_t *)&hotspot->layout + i,
		       &(uint64_t){ heap[HEAP_WORDS - 1 - i] & 0xf8 }, sizeof(uint64_t));

	/* One code heap, in which each 512 bytes are a blob with a name. */
	struct wm_hotspot_layout *layout = &hotspot->layout;
	static uint64_t zeros[HEAP_WORDS / 64], code_heap[8];

	memcpy(code_heap,
	       (uint64_t[]){ base, base + sizeof(scene->heap), (uint64_t)zeros, 9,
			     (uint64_t)&code_heap[5], 1, (uint64_t)&code_heap[7],
			     (uint64_t)code_heap },
	       sizeof(code_heap));
	layout->heaps = (uint64_t)&code_heap[4];
	layout->array_length = layout->heap_memory = layout->space_low = layout->block_size =
		layout->blob_name = 0;
	layout->array_items = layout->space_high = layout->block_used = layout->blob_size = 8;
	layout->heap_map = 16;
	layout->heap_shift = 24;
	layout->pc_size |= 8;
	layout->version = version;
	for (size_t i = 0; i < HEAP_WORDS; i += 64) {
		heap[i] = (uint64_t)names[heap[i] / 8 % WM_COUNT(names)];
		heap[i + 1] = 511;
	}
	hotspot->lowest_code = base;
	hotspot->highest_code = base + sizeof(scene->heap);
	translate(scene, &vm);
	vm.ops->close(&vm);
}

/* Returns how many addresses the stack came to have. */
static inline size_t read_as_vm(const uint8_t *data, size_t size)
{
	static struct scene scene;

	scene = (struct scene){ .input = wm_cursor_over(data, size, false) };

	uint8_t kind = wm_cursor_u8(&scene.input);

	make_scene(&scene);
	if (kind % 3 == 0)
		read_as_python(&scene, 9 + kind % 8);
	else
		read_as_hotspot(&scene, 17 + kind % 8);

	size_t count = scene.chain.count;

	wm_memory_free(&scene.memory);
	wm_exports_free(&scene.exports);
	wm_language_frames_free(&scene.names);
	wm_vec_free(&scene.chain);
	return count;
}

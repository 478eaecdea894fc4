/*
 * Makes a process's memory and a stack out of any bytes, and has each virtual machine read them.
 * Most words become pointers or small numbers, so that walks get somewhere, and often in circles.
 */
#pragma once

#include "base/cursor.h"
#include "language/hotspot/hotspot.h"
#include "language/python/python.h"
#include "language/v8/v8.h"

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

/* All pointers are tagged, each 512 bytes are a stream with its Code, and a few types are all there
 * are. */
static inline void read_as_v8(struct scene *scene, int32_t version)
{
	static const uint8_t sizes[] = { 1, 1, 2, 1, 1, 3, 1, 1, 5 };
	static const uint64_t maps[][2] = { { 0, 0 },  { 0, 1 },  { 0, 3 },  { 0, 8 },
					    { 0, 16 }, { 0, 17 }, { 0, 18 }, { 0, 19 } };
	struct wm_v8 *v8 = calloc(1, sizeof(*v8));
	struct wm_vm vm = { &wm_v8_ops,     &scene->exports, 0,
			    &scene->memory, &scene->names,   .state = v8 };
	uint64_t *heap = scene->heap;

	if (!v8)
		return;
	v8->layout = (struct wm_v8_layout){ version,
					    8,
					    16,
					    .type_bytecode = 16,
					    .type_code = 17,
					    .type_scope = 17,
					    .type_script = 18,
					    .type_shared = 19,
					    .function_shared = 24,
					    .shared_name = 16,
					    .shared_script = 32,
					    .scope_variables = 3,
					    .script_name = 16,
					    .script_source = 8,
					    .bytecode_data = 56,
					    .bytecode_positions = 32,
					    .stream_instructions = 64,
					    .code_details = 16,
					    .code_positions = 24,
					    .code_stream = 32,
					    .code_start = 40,
					    .code_flags = 48,
					    .code_size = 56,
					    .kind_baseline = 1,
					    .details_literals = 2,
					    .details_inlinings = 1,
					    .frame_function = -16,
					    .frame_bytecode = -32,
					    .frame_offset = -40,
					    .bytecode_sizes = { sizes, sizeof(sizes) } };
	v8->namer = (struct wm_v8_namer){ { vm.memory, &v8->layout }, vm.frames };
	for (size_t i = 0; i < HEAP_WORDS; i++)
		heap[i] = i % 8 == 0 ? (uint64_t)maps[heap[i] / 8 % WM_COUNT(maps)] + 1
			  : heap[i] - (uint64_t)heap < sizeof(scene->heap) ? heap[i] / 64 * 64 + 1
									   : heap[i] << 32;
	for (size_t i = 0; i < HEAP_WORDS; i += 64) {
		heap[i + 1] = heap[i + 4] = (uint64_t)&heap[i] + 1;
		heap[i + 7] = 448;
	}
	translate(scene, &vm);
	for (size_t i = 0; i < STACK_FRAMES; i++)
		wm_v8_name_function(&v8->namer, heap[i], (int32_t)i, 0);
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
	else if (kind % 3 == 1)
		read_as_v8(&scene, 11 + kind % 4);
	else
		read_as_hotspot(&scene, 17 + kind % 8);

	size_t count = scene.chain.count;

	wm_memory_free(&scene.memory);
	wm_exports_free(&scene.exports);
	wm_language_frames_free(&scene.names);
	wm_vec_free(&scene.chain);
	return count;
}

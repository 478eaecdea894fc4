/* A perfcore's processes, threads and regions, as the records that Linux would have written. */
#include <sys/mman.h>

#include "formats/perfcore/translation.h"
#include "machine/dso.h"

#define LOADER "Loader.so"

static void add(struct wm_perfcore_translation *translation, struct wm_record record)
{
	record.sample = translation->stamp;
	wm_builder_add(&translation->builder, 0, record);
}

static const char *keep(struct wm_perfcore_translation *translation, const char *text,
			size_t length)
{
	uint32_t id = wm_strings_id(&translation->parser.texts, text, length);

	translation->failed |= id == WM_NONE;
	return id == WM_NONE ? "" : translation->parser.texts.all.items[id];
}

static struct wm_perfcore_program program_of(const struct wm_perfcore_translation *translation)
{
	const struct wm_perfcore_program *program =
		wm_table_get(&translation->programs, &translation->stamp.pid);

	return program ? *program : (struct wm_perfcore_program){};
}

static void add_name(struct wm_perfcore_translation *translation, const char *name, uint16_t misc)
{
	struct wm_sample stamp = translation->stamp;
	struct wm_perfcore_named *thread = wm_table_put(&translation->threads, &stamp.tid);

	if (thread)
		thread->instance = program_of(translation).instance;
	translation->failed |= !thread;
	add(translation,
	    (struct wm_record){ { WM_RECORD_COMM, misc }, .comm = { stamp.pid, stamp.tid, name } });
}

void wm_perfcore_name_thread(struct wm_perfcore_translation *translation)
{
	const struct wm_perfcore_named *thread =
		wm_table_get(&translation->threads, &translation->stamp.tid);
	struct wm_perfcore_program program = program_of(translation);

	if (translation->event->comm)
		add_name(translation, translation->event->comm, 0);
	else if (program.name && (!thread || thread->instance != program.instance))
		add_name(translation, program.name, 0);
}

static void add_task(struct wm_perfcore_translation *translation, uint32_t type, int32_t parent_pid)
{
	struct wm_sample stamp = translation->stamp;
	struct wm_task task = { stamp.pid, parent_pid, stamp.tid,
				(int32_t)translation->event->parent, stamp.time };

	add(translation, (struct wm_record){ { type }, .task = task });
}

static void start_program(struct wm_perfcore_translation *translation, bool forks)
{
	const struct wm_perfcore_event *event = translation->event;
	const char *executable = event->name ?: "";
	size_t length = strlen(executable);
	struct wm_perfcore_program *program =
		wm_table_put(&translation->programs, &translation->stamp.pid);

	if (!program) {
		translation->failed = true;
		return;
	}
	program->instance = ++translation->instances;
	program->name = executable[0] == '<' && executable[length - 1] == '>'
				? keep(translation, executable + 1, length - 2)
				: wm_base_name(executable);
	translation->stamp.tid = program->key;
	if (forks)
		add_task(translation, WM_RECORD_FORK, (int32_t)event->parent);
	add_name(translation, program->name, forks ? 0 : WM_MISC_COMM_EXEC);
}

static struct wm_build_id parse_build_id(const char *text)
{
	struct wm_build_id id = {};
	size_t digits = text ? strspn(text, "0123456789abcdef") : 0;

	for (; id.size < WM_MIN(digits / 2, (size_t)WM_BUILD_ID_MAX); id.size++, text += 2)
		id.bytes[id.size] = (uint8_t)strtoul((char[]){ text[0], text[1], 0 }, NULL, 16);
	return id;
}

static void add_mapping(struct wm_perfcore_translation *translation, struct wm_mmap map,
			enum wm_cpu_mode mode)
{
	uint16_t misc = (map.build_id.size ? WM_MISC_MMAP_BUILD_ID : 0) |
			(map.prot & PROT_EXEC ? 0 : WM_MISC_MMAP_DATA) | mode;

	map.pid = translation->stamp.pid;
	map.tid = translation->stamp.tid;
	translation->has_unverified_files |= mode == WM_MODE_USER && map.prot & PROT_EXEC &&
					     !map.build_id.size &&
					     wm_mapping_kind(map.path, true) == WM_DSO_FILE;
	add(translation, (struct wm_record){ { WM_RECORD_MMAP2, misc }, .mmap = map });
}

/* The file that a region is part of, or NULL. A bare name is a library's. */
static const char *path_of(struct wm_perfcore_translation *translation, const char *name)
{
	static const char *const parts[] = { WM_PERFCORE_TEXT, ": .rodata", ": .relro", ": .data" };
	WM_AUTO_OUT struct wm_out path = WM_OUT_MEMORY;
	size_t length = 0;

	if (strstr(name, LOADER)) {
		translation->from_serenity = true;
		return keep(translation, "/usr/lib/" LOADER, strlen("/usr/lib/" LOADER));
	}
	for (size_t i = 0; i < WM_COUNT(parts); i++)
		if (wm_ends_with(name, parts[i]))
			length = strlen(name) - strlen(parts[i]);
	if (!length)
		return NULL;
	if (!translation->event->has_offset && !memchr(name, '/', length))
		wm_out_text(&path, "/usr/lib/");
	wm_out_bytes(&path, name, length);
	translation->failed |= path.error;
	return path.error ? NULL : keep(translation, path.data, path.size);
}

/* Its regions come in any order, and each one that is lower changes what its addresses mean. */
static void add_to_object(struct wm_perfcore_translation *translation, struct wm_mmap map,
			  bool is_text)
{
	struct wm_perfcore_object_key key = { program_of(translation).instance, map.path };
	struct wm_perfcore_object *object = wm_table_put(&translation->objects, &key);

	if (!object) {
		translation->failed = true;
		return;
	}

	bool is_lowest = !object->base || map.start < object->base;

	if (is_lowest)
		object->base = map.start;
	if (is_text) {
		object->text = map.start;
		object->text_size = map.length;
	}
	if (!object->text_size || !(is_text || is_lowest))
		return;
	map.start = object->text;
	map.length = object->text_size;
	map.offset = object->text - object->base;
	map.prot |= PROT_EXEC | WM_PROT_FROM_BASE;
	add_mapping(translation, map, WM_MODE_USER);
}

static void add_kernel_code(struct wm_perfcore_translation *translation, struct wm_mmap map)
{
	if (map.start >= WM_BIT(31) && map.start <= UINT32_MAX)
		translation->kernel_start =
			WM_MIN(translation->kernel_start ?: map.start, map.start);
	add_mapping(translation, map, WM_MODE_KERNEL);
}

static void add_region(struct wm_perfcore_translation *translation)
{
	const struct wm_perfcore_event *event = translation->event;
	const char *name = event->name ?: "", *path = path_of(translation, name);
	struct wm_mmap map = { .start = event->ptr,
			       .length = event->size,
			       .offset = event->offset,
			       .build_id = parse_build_id(event->build_id),
			       .prot = PROT_READ | (event->has_offset ? PROT_EXEC : 0),
			       .path = path
					       ?: name[0] ? name
							  : "//anon" };

	if (path && !event->has_offset)
		add_to_object(translation, map,
			      wm_ends_with(name, WM_PERFCORE_TEXT) || !strstr(name, ": ."));
	else if (event->has_offset && !path)
		add_kernel_code(translation, map);
	else
		add_mapping(translation, map, WM_MODE_USER);
}

bool wm_perfcore_translate_task(struct wm_perfcore_translation *translation)
{
	const struct wm_perfcore_event *event = translation->event;
	int32_t pid = translation->stamp.pid;

	if (strcmp(event->type, "mmap") == 0) {
		add_region(translation);
	} else if (strcmp(event->type, "process_create") == 0) {
		start_program(translation, event->parent != event->pid);
	} else if (strcmp(event->type, "process_exec") == 0) {
		start_program(translation, false);
	} else if (strcmp(event->type, "thread_create") == 0) {
		struct wm_perfcore_named *former =
			wm_table_get(&translation->threads, &translation->stamp.tid);

		if (former)
			former->instance = 0;
		add_task(translation, WM_RECORD_FORK, pid);
		wm_perfcore_name_thread(translation);
	} else if (strcmp(event->type, "process_exit") == 0) {
		translation->stamp.tid = pid;
		add_task(translation, WM_RECORD_EXIT, pid);
	} else if (strcmp(event->type, "thread_exit") == 0) {
		add_task(translation, WM_RECORD_EXIT, pid);
	} else {
		return false;
	}
	return true;
}

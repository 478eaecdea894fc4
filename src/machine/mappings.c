#include "machine/mappings.h"

#include <errno.h>
#include <stdio.h>
#include <sys/mman.h>

#include "base/memory.h"

/* Makes a space safe to change: its own, with a new version. */
static int prepare_change(struct wm_machine *machine, struct wm_space **space)
{
	uint64_t version = ++machine->last_version;

	if ((*space)->references > 1) {
		struct wm_space *copy = wm_space_copy(*space, version);

		if (!copy)
			return -ENOMEM;
		wm_space_release(*space);
		*space = copy;
	}
	(*space)->version = version;
	return 0;
}

static int add(struct wm_machine *machine, struct wm_space **space,
	       const struct wm_mapping *mapping)
{
	int rc = mapping->dso == WM_NONE ? -ENOMEM : prepare_change(machine, space);

	return rc < 0 ? rc : wm_space_map(*space, mapping);
}

static struct wm_mapping mapping_of(const struct wm_record *record)
{
	const struct wm_mmap *map = &record->mmap;
	bool executable = !(record->header.misc & WM_MISC_MMAP_DATA);

	return (struct wm_mapping){
		.start = map->start,
		.end = map->start + WM_MIN(map->length, UINT64_MAX - map->start),
		.offset = map->offset,
		.time = record->sample.time,
		.prot = map->prot ? map->prot : PROT_READ | (executable ? PROT_EXEC : 0),
		.flags = map->flags,
	};
}

/* Named as perf names it, after the perf map that may describe it. */
static uint32_t jit_dso_of(struct wm_machine *machine, struct wm_process *process)
{
	char name[32];

	if (process->jit_dso != WM_NONE)
		return process->jit_dso;
	snprintf(name, sizeof(name), "/tmp/perf-%d.map", process->pid);
	process->jit_dso = wm_dsos_add(&machine->dsos,
				       (struct wm_dso_key){ .name = name, .since = process->born },
				       WM_DSO_JIT);
	if (process->jit_dso != WM_NONE)
		machine->dsos.all.items[process->jit_dso].pid = process->pid;
	return process->jit_dso;
}

/* A runtime announces its jitdump file by mapping it. */
static int note_jitdump(struct wm_machine *machine, struct wm_process *process, const char *path)
{
	if (!wm_starts_with(wm_base_name(path), "jit-") || !wm_ends_with(path, ".dump"))
		return 0;

	uint32_t jit = jit_dso_of(machine, process);

	path = wm_strings_intern(&machine->dsos.names, path);
	if (jit == WM_NONE || !path)
		return -ENOMEM;
	machine->dsos.all.items[jit].dump_path = path;
	return 0;
}

static void note_code(struct wm_dso *dso, struct wm_mapping *mapping)
{
	enum { PROT_SIMPLEPERF_JIT = 0x4000 };

	dso->code_offset = mapping->offset;
	dso->counts_from_base |= mapping->prot & WM_PROT_FROM_BASE;
	if (mapping->prot & PROT_SIMPLEPERF_JIT) {
		dso->holds_addresses = true;
		mapping->offset = mapping->start;
	}
}

/* Loaders map code privately. A runtime shares it with a second view, through which it writes. */
static bool is_view_of_generated_code(const struct wm_machine *machine,
				      const struct wm_mapping *mapping)
{
	bool certain;

	return mapping->prot & PROT_EXEC && mapping->flags & MAP_SHARED &&
	       !wm_dsos_build_id(&machine->dsos, wm_machine_dso(machine, mapping->dso), &certain)
			.size;
}

/*
 * A program is never unloaded, so anonymous code in its place is a copy, made to get huge pages.
 * Only the recorder can tell that of a library.
 */
static bool is_copy_of_program(const struct wm_process *process, const struct wm_mapping *copy)
{
	const struct wm_mapping *text = wm_space_find(process->space, copy->start)
						?: wm_space_find(process->space, copy->end - 1);

	return text && text->dso == process->program_dso && text->prot & PROT_EXEC &&
	       copy->start + WM_HUGE_PAGE > text->start && copy->end < text->end + WM_HUGE_PAGE;
}

int wm_machine_map_user(struct wm_machine *machine, struct wm_process *process,
			const struct wm_record *record)
{
	const struct wm_mmap *map = &record->mmap;
	struct wm_mapping mapping = mapping_of(record);
	enum wm_dso_kind kind = mapping.prot & WM_PROT_NAMES_ONLY
					? WM_DSO_OPAQUE
					: wm_mapping_kind(map->path, mapping.prot & PROT_EXEC);

	if (kind == WM_DSO_JIT && is_copy_of_program(process, &mapping))
		return 0;
	if (kind == WM_DSO_FILE) {
		mapping.dso = wm_dsos_add_file(&machine->dsos, map, mapping.time);
		if (mapping.dso == WM_NONE || note_jitdump(machine, process, map->path) < 0)
			return -ENOMEM;
		if (is_view_of_generated_code(machine, &mapping))
			kind = WM_DSO_JIT;
		else if (!process->program_dso && mapping.prot & PROT_EXEC)
			process->program_dso = mapping.dso;
	}
	if (kind == WM_DSO_JIT) {
		mapping.dso = jit_dso_of(machine, process);
		mapping.offset = mapping.start;
	} else if (kind != WM_DSO_FILE) {
		struct wm_dso_key key = { map->path, map->inode, map->build_id };

		/* A 32-bit process has another vdso under the same name. */
		if (kind == WM_DSO_VDSO) {
			key.name = mapping.start <= UINT32_MAX ? "[vdso32]" : "[vdso]";
			mapping.offset = 0;
		}
		mapping.dso = wm_dsos_add(&machine->dsos, key, kind);
	}
	if (mapping.dso != WM_NONE && mapping.prot & PROT_EXEC)
		note_code(&machine->dsos.all.items[mapping.dso], &mapping);
	return add(machine, &process->space, &mapping);
}

int wm_machine_map_kernel(struct wm_machine *machine, const struct wm_record *record)
{
	const struct wm_mmap *map = &record->mmap;
	struct wm_dsos *dsos = &machine->dsos;
	const char *kernel_name = dsos->all.items[WM_KERNEL_DSO].key.name;
	struct wm_mapping mapping = mapping_of(record);

	mapping.offset = mapping.start;
	if (wm_starts_with(map->path, kernel_name)) {
		/* The name goes on with a symbol, and the offset is that symbol's address. */
		struct wm_dso *kernel = &dsos->all.items[WM_KERNEL_DSO];
		struct wm_file_note note = { .path = kernel_name, .build_id = map->build_id };

		mapping.dso = WM_KERNEL_DSO;
		kernel->symbol = wm_strings_intern(&dsos->names, map->path + strlen(kernel_name));
		kernel->load_address = map->offset;
		kernel->end_address = map->start + map->length;
		if (!kernel->symbol || (note.build_id.size && wm_dsos_note(dsos, &note) < 0))
			return -ENOMEM;
	} else if (map->path[0] == '[' || strstr(map->path, ".ko")) {
		struct wm_dso_key key = { .name = map->path, .build_id = map->build_id };

		mapping.dso = wm_dsos_add(dsos, key, WM_DSO_MODULE);
		if (mapping.dso != WM_NONE)
			dsos->all.items[mapping.dso].load_address = mapping.start;
	} else {
		return 0;
	}
	return add(machine, &machine->kernel, &mapping);
}

int wm_machine_map_ksymbol(struct wm_machine *machine, const struct wm_record *record)
{
	const struct wm_ksymbol *symbol = &record->ksymbol;
	struct wm_mapping mapping = {
		.start = symbol->address,
		.end = symbol->address + symbol->length,
		.time = record->sample.time,
		.prot = PROT_READ | PROT_EXEC,
	};

	if (symbol->flags & WM_KSYMBOL_UNREGISTER) {
		machine->kernel->version = ++machine->last_version;
		return wm_space_unmap(machine->kernel, mapping.start, mapping.end);
	}
	mapping.dso = wm_dsos_add(&machine->dsos, (struct wm_dso_key){ .name = symbol->name },
				  WM_DSO_KSYMBOL);
	return add(machine, &machine->kernel, &mapping);
}

struct move {
	struct wm_space *space;
	uint32_t from_dso;
	uint32_t to_dso;
};

static int move_generated_code(const struct wm_mapping *mapping, void *context)
{
	const struct move *move = context;
	struct wm_mapping moved = *mapping;

	moved.dso = move->to_dso;
	return mapping->dso == move->from_dso ? wm_space_map(move->space, &moved) : 0;
}

int wm_machine_inherit(struct wm_machine *machine, struct wm_process *child,
		       const struct wm_process *parent)
{
	wm_space_release(child->space);
	child->space = parent->space;
	child->space->references++;
	child->program_dso = parent->program_dso;
	if (parent->jit_dso == WM_NONE)
		return 0;

	/* From here on the two generate different code at the same addresses. */
	uint32_t own = jit_dso_of(machine, child);

	if (own == WM_NONE || prepare_change(machine, &child->space) < 0)
		return -ENOMEM;
	if (parent->jit_dso < own)
		machine->dsos.all.items[own].parent = parent->jit_dso;
	return wm_space_visit(parent->space, move_generated_code,
			      &(struct move){ child->space, parent->jit_dso, own });
}

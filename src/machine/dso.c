#include "machine/dso.h"

#include <errno.h>

int wm_dsos_init(struct wm_dsos *dsos)
{
	static const char *const fixed[] = {
		[WM_UNKNOWN_DSO] = "[unknown]",
		[WM_KERNEL_DSO] = "[kernel.kallsyms]",
		[WM_HYPERVISOR_DSO] = "[hypervisor]",
		[WM_GUEST_KERNEL_DSO] = "[guest.kernel.kallsyms]",
		[WM_GUEST_DSO] = "[guest]",
	};

	*dsos = (struct wm_dsos){};
	for (size_t id = 0; id < WM_COUNT(fixed); id++)
		if (wm_dsos_add(dsos, (struct wm_dso_key){ .name = fixed[id] },
				id == WM_KERNEL_DSO ? WM_DSO_KERNEL : WM_DSO_OPAQUE) == WM_NONE)
			return -ENOMEM;
	for (enum wm_unsampled_kind kind = 0; kind < WM_UNSAMPLED_KINDS; kind++)
		if (wm_dsos_add(dsos, (struct wm_dso_key){ .name = wm_unsampled_name(kind) },
				WM_DSO_UNSAMPLED) == WM_NONE)
			return -ENOMEM;
	for (uint32_t i = 0; i < WM_LANGUAGE_DSOS; i++) {
		struct wm_dso_key key = { wm_language_dso_name(i / 2), .since = i % 2 };

		if (wm_dsos_add(dsos, key, WM_DSO_LANGUAGE) == WM_NONE)
			return -ENOMEM;
		wm_vec_last(&dsos->all)->contained = i % 2;
	}
	return 0;
}

void wm_dsos_free(struct wm_dsos *dsos)
{
	wm_vec_each(notes, &dsos->notes)
		wm_vec_free(&notes->versions);
	wm_table_free(&dsos->notes);
	wm_table_free(&dsos->paths);
	wm_table_free(&dsos->all);
	wm_strings_free(&dsos->names);
}

uint32_t wm_dsos_add(struct wm_dsos *dsos, struct wm_dso_key key, enum wm_dso_kind kind)
{
	size_t known = dsos->all.count;

	key.name = wm_strings_intern(&dsos->names, key.name);
	struct wm_dso *dso = key.name ? wm_table_put(&dsos->all, &key) : NULL;

	if (!dso)
		return WM_NONE;
	if (dsos->all.count > known) {
		dso->kind = kind;
		dso->parent = WM_NONE;
	}
	return wm_table_id(&dsos->all, dso);
}

static struct wm_path_facts *facts_of(struct wm_dsos *dsos, const char *path)
{
	path = wm_strings_intern(&dsos->names, path);
	return path ? wm_table_put(&dsos->paths, &path) : NULL;
}

static const struct wm_file_note *note_at(const struct wm_dsos *dsos, const struct wm_inode *inode,
					  uint64_t time)
{
	const struct wm_inode_notes *notes = wm_table_get(&dsos->notes, inode);
	size_t earlier = notes ? wm_vec_count_up_to(&notes->versions, since, time) : 0;

	return earlier ? &notes->versions.items[earlier - 1] : NULL;
}

uint32_t wm_dsos_add_file(struct wm_dsos *dsos, const struct wm_mmap *map, uint64_t time)
{
	const struct wm_file_note *note = note_at(dsos, &map->inode, time);
	struct wm_dso_key key = {
		.name = map->path,
		.inode = map->inode,
		.build_id = note ? note->build_id : map->build_id,
		.since = note ? note->since : 0,
	};
	size_t known = dsos->all.count;
	uint32_t id = wm_dsos_add(dsos, key, WM_DSO_FILE);

	if (id == WM_NONE || id < known)
		return id;

	struct wm_dso *dso = &dsos->all.items[id];
	struct wm_path_facts *facts = facts_of(dsos, map->path);

	if (!facts)
		return WM_NONE;
	dso->first_mapped = time;
	dso->noted = note;
	if (note) {
		dso->modified = note->modified;
		dso->user = note->user;
		dso->contained = note->contained;
	}
	if (map->inode.number) {
		facts->several_files |=
			facts->inode_number && facts->inode_number != map->inode.number;
		facts->inode_number = map->inode.number;
	}
	return id;
}

int wm_dsos_note(struct wm_dsos *dsos, const struct wm_file_note *note)
{
	if (note->mode == WM_MODE_GUEST_KERNEL || note->mode == WM_MODE_GUEST_USER)
		return 0;
	if (note->verified && note->inode.number) {
		struct wm_inode_notes *notes = wm_table_put(&dsos->notes, &note->inode);
		struct wm_file_note version = *note;

		version.path = NULL;
		return notes && wm_vec_push(&notes->versions, version) ? 0 : -ENOMEM;
	}

	struct wm_path_facts *facts = facts_of(dsos, note->path);

	if (!facts)
		return -ENOMEM;
	facts->several_files |=
		facts->build_id.size && !wm_build_id_equal(&facts->build_id, &note->build_id);
	facts->build_id = note->build_id;
	return 0;
}

struct wm_build_id wm_dsos_build_id(const struct wm_dsos *dsos, const struct wm_dso *dso,
				    bool *certain)
{
	const struct wm_path_facts *facts = wm_table_get(&dsos->paths, &dso->key.name);

	*certain = true;
	if (dso->key.build_id.size || dso->noted || !facts)
		return dso->key.build_id;
	*certain = !facts->several_files;
	return facts->build_id;
}

enum wm_dso_kind wm_mapping_kind(const char *name, bool executable)
{
	static const char *const anonymous[] = {
		"//anon", "/dev/zero", "/anon_hugepage", "[heap]", "[stack", "[anon:", "/SYSV",
	};

	if (strcmp(name, "[vdso]") == 0)
		return WM_DSO_VDSO;
	for (size_t i = 0; i < WM_COUNT(anonymous); i++)
		if (wm_starts_with(name, anonymous[i]))
			return executable ? WM_DSO_JIT : WM_DSO_OPAQUE;
	return name[0] == '/' ? WM_DSO_FILE : WM_DSO_OPAQUE;
}

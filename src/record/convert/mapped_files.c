#include "record/convert/mapped_files.h"

#include <dirent.h>
#include <inttypes.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/mman.h>

#include "base/os/file.h"
#include "base/os/proc.h"
#include "base/text/units.h"
#include "object/elf/elf_file.h"
#include "record/convert/copied_text.h"
#include "symbols/identity.h"

/* A search for the file behind a mapping. */
struct search {
	const struct wm_mmap *map;
	int fd;
	struct stat status;
	const char *problem;
};

void wm_mapped_files_free(struct wm_mapped_files *mapped_files)
{
	wm_vec_each(root, &mapped_files->roots)
		close(root->fd);
	wm_table_free(&mapped_files->roots);
	wm_table_free(&mapped_files->files);
}

static WM_PRINTF(2, 3) bool try_path(struct search *search, const char *format, ...)
{
	char path[PATH_MAX + 64];
	va_list args;

	va_start(args, format);
	vsnprintf(path, sizeof(path), format, args);
	va_end(args);
	/*
	 * The look before the open spares the target's other files: closing one drops its leases.
	 */
	if (stat(path, &search->status) < 0 || search->status.st_ino != search->map->inode.number)
		return false;

	WM_AUTO_CLOSE int fd = wm_open_regular(path, &search->status);

	if (fd == -EACCES)
		search->problem = "this user may not read it";
	if (fd == -EMFILE)
		search->problem = "the recorder ran out of descriptors; raise `ulimit -n`";
	if (fd >= 0 && wm_is_same_inode(fd, &search->status, &search->map->inode))
		search->fd = wm_take_fd(&fd);
	return search->fd >= 0;
}

static bool try_descriptors(struct search *search)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/fd", search->map->tid);
	DIR *directory = opendir(path);

	for (struct dirent *entry; directory && search->fd < 0 && (entry = readdir(directory));)
		try_path(search, "%s/%s", path, entry->d_name);
	if (directory)
		closedir(directory);
	return search->fd >= 0;
}

static bool find_file(const struct wm_mapped_files *mapped_files, struct search *search)
{
	const struct wm_mmap *map = search->map;
	const struct wm_process *process =
		wm_machine_process(&mapped_files->tracker->machine, map->pid);

	if (try_path(search, "%s", map->path) ||
	    try_path(search, "/proc/%d/root%s", map->tid, map->path) ||
	    try_path(search, "/proc/%d/root%s", map->pid, map->path) ||
	    try_path(search, "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, map->pid, map->start,
		     map->start + map->length) ||
	    try_path(search, "/proc/%d/exe", map->tid) || try_descriptors(search))
		return true;
	/* A short process has gone already, but its container has not. */
	if (process && try_path(search, "/proc/%d/root%s", process->parent_pid, map->path))
		return true;
	wm_vec_each(root, &mapped_files->roots)
		if (try_path(search, "/proc/self/fd/%d%s", root->fd, map->path))
			return true;
	return false;
}

/* The descriptor that we keep of a task's root directory; -1 if that is ours. */
static int root_of(struct wm_mapped_files *mapped_files, int32_t tid)
{
	WM_AUTO_CLOSE int fd = wm_proc_open_other_root(tid);
	struct stat status;

	if (fd < 0 || fstat(fd, &status) < 0)
		return -1;

	size_t known = mapped_files->roots.count;
	struct wm_foreign_root *root = wm_table_put(
		&mapped_files->roots, &((struct wm_root_key){ status.st_dev, status.st_ino }));

	if (mapped_files->roots.count > known)
		root->fd = wm_take_fd(&fd);
	return root ? root->fd : -1;
}

static int examine(struct wm_mapped_files *mapped_files, const struct wm_record *record,
		   struct wm_mapped_file *mapped, struct wm_file_note *note)
{
	struct wm_binary *binary = &mapped->binary;
	struct wm_symbolizer *symbolizer = &mapped_files->tracker->symbolizer;
	struct search search = {
		&record->mmap, -1,
		.problem = "it was deleted or replaced before the recorder could open it"
	};

	if (!find_file(mapped_files, &search)) {
		*binary = (struct wm_binary){ .problem = search.problem };
		return 0;
	}

	WM_AUTO_CLOSE int fd = search.fd;
	struct wm_proc_status status;
	int32_t tid = wm_nearest_living(symbolizer->machine, &symbolizer->origin, record->mmap.pid,
					&status);
	struct wm_access target = { status.credentials, tid ? root_of(mapped_files, tid) : -1 };

	if (wm_written_after(&search.status,
			     wm_origin_wall_time_bound(&symbolizer->origin, record->sample.time))) {
		*binary = (struct wm_binary){
			.problem = "it was overwritten before the recorder could read it"
		};
		return 0;
	}
	*binary = (struct wm_binary){};
	mapped->root = target.root;
	note->user =
		wm_lesser_rights(target.credentials, search.status.st_uid, search.status.st_gid);
	note->contained = target.root >= 0;
	if (wm_binaries_open(&symbolizer->binaries, wm_take_fd(&fd), record->mmap.path,
			     record->mmap.flags & MAP_SHARED ? 0 : record->mmap.offset, &target,
			     &binary->object) < 0)
		return -ENOMEM;
	binary->not_elf = !binary->object;
	binary->problem = binary->object ? NULL : "it is not an ELF file";
	note->modified = WM_MAX(wm_timespec_ns(search.status.st_mtim), UINT64_C(1));
	if (binary->object) {
		note->build_id = *wm_object_build_id(binary->object);
		/*
		 * perf would take an empty id at its word, but passes over a note without a mode.
		 */
		note->mode = note->build_id.size ? WM_MODE_USER : WM_MODE_UNKNOWN;
	}
	return 0;
}

static bool says_the_same(const struct wm_file_note *a, const struct wm_file_note *b)
{
	return a->verified == b->verified && a->modified == b->modified &&
	       wm_build_id_equal(&a->build_id, &b->build_id);
}

static int look_again(struct wm_mapped_files *mapped_files, const struct wm_record *record,
		      struct wm_mapped_file *mapped)
{
	struct wm_file_note note = {
		.path = record->mmap.path,
		.verified = true,
		.inode = record->mmap.inode,
		.since = record->sample.time,
	};
	int rc = examine(mapped_files, record, mapped, &note);

	if (rc < 0 || says_the_same(&note, &mapped->note))
		return rc;
	mapped->note = note;
	mapped->noted_in = UINT64_MAX;
	return wm_dsos_note(&mapped_files->tracker->machine.dsos, &note);
}

static int look_at_file(struct wm_mapped_files *mapped_files, const struct wm_record *record,
			struct wm_binary *binary)
{
	struct wm_mapped_file *mapped = wm_table_put(&mapped_files->files, &record->mmap.inode);

	if (!mapped)
		return -ENOMEM;

	bool is_known = mapped->binary.object && wm_object_unchanged(mapped->binary.object);
	int rc = is_known ? 0 : look_again(mapped_files, record, mapped);

	mapped->note.path = record->mmap.path;
	if (rc == 0 && mapped->noted_in != mapped_files->segment)
		wm_file_note_encode(&mapped->note, mapped_files->notes);
	mapped->noted_in = mapped_files->segment;
	*binary = mapped->binary;
	return rc;
}

static bool is_root_used(const struct wm_mapped_files *mapped_files,
			 const struct wm_foreign_root *root)
{
	wm_vec_each(mapped, &mapped_files->files)
		if (mapped->binary.object && mapped->root == root->fd)
			return true;
	return false;
}

void wm_mapped_files_release(struct wm_mapped_files *mapped_files)
{
	wm_vec_each(mapped, &mapped_files->files)
		if (mapped->binary.object &&
		    !wm_vec_has(&mapped_files->tracker->symbolizer.binaries.objects,
				mapped->binary.object))
			mapped->binary.object = NULL;
	for (size_t i = mapped_files->roots.count; i-- > 0;) {
		if (is_root_used(mapped_files, &mapped_files->roots.items[i]))
			continue;
		close(mapped_files->roots.items[i].fd);
		wm_table_remove(&mapped_files->roots, &mapped_files->roots.items[i]);
	}
}

static int restore_copied_text(struct wm_mapped_files *mapped_files, struct wm_record *record)
{
	const struct wm_machine *machine = &mapped_files->tracker->machine;
	const struct wm_mapping *file = wm_file_before_copy(machine, &record->mmap);
	struct wm_record restored = *record;
	struct wm_binary binary;

	if (!file)
		return 0;
	restored.mmap.path = wm_machine_dso(machine, file->dso)->key.name;
	restored.mmap.inode = wm_machine_dso(machine, file->dso)->key.inode;

	int rc = look_at_file(mapped_files, &restored, &binary);

	if (rc == 0 && binary.object &&
	    wm_is_copied_text(binary.object, file, &record->mmap, &restored.mmap.offset))
		*record = restored;
	return rc;
}

int wm_mapped_files_mapping(struct wm_mapped_files *mapped_files, struct wm_record *record)
{
	struct wm_machine *machine = &mapped_files->tracker->machine;
	const struct wm_mmap *map = &record->mmap;
	struct wm_binary binary;

	if (wm_mapping_kind(map->path, map->prot & PROT_EXEC) == WM_DSO_JIT &&
	    restore_copied_text(mapped_files, record) < 0)
		return -ENOMEM;
	if (!(map->prot & PROT_EXEC) || !map->inode.number ||
	    wm_mapping_kind(map->path, true) != WM_DSO_FILE)
		return wm_machine_apply(machine, record);

	int rc = look_at_file(mapped_files, record, &binary);

	if (rc == 0 && binary.not_elf && wm_starts_with(map->path, "/memfd:")) {
		record->mmap.path = "//anon";
		return wm_machine_apply(machine, record);
	}
	if (rc == 0)
		rc = wm_machine_apply(machine, record);
	if (rc < 0)
		return rc;

	uint32_t dso = wm_dsos_add_file(&machine->dsos, map, record->sample.time);

	return dso == WM_NONE ? -ENOMEM
			      : wm_binaries_assign(&mapped_files->tracker->symbolizer.binaries, dso,
						   binary);
}

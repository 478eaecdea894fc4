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
#include "symbols/identity.h"

/* A search for the file behind a mapping. */
struct hunt {
	const struct wm_mmap *map;
	int fd;
	struct stat status;
	const char *problem;
};

void wm_witness_free(struct wm_witness *witness)
{
	wm_vec_each(root, &witness->roots)
		close(root->fd);
	wm_table_free(&witness->roots);
	wm_table_free(&witness->files);
}

static WM_PRINTF(2, 3) bool try_path(struct hunt *hunt, const char *format, ...)
{
	char path[PATH_MAX + 64];
	va_list args;

	va_start(args, format);
	vsnprintf(path, sizeof(path), format, args);
	va_end(args);
	/*
	 * The look before the open spares the target's other files: closing one drops its leases.
	 */
	if (stat(path, &hunt->status) < 0 || hunt->status.st_ino != hunt->map->inode.number)
		return false;

	WM_AUTO_CLOSE int fd = wm_open_regular(path, &hunt->status);

	if (fd == -EACCES)
		hunt->problem = "this user may not read it";
	if (fd == -EMFILE)
		hunt->problem = "the recorder ran out of descriptors; raise `ulimit -n`";
	if (fd >= 0 && wm_is_same_inode(fd, &hunt->status, &hunt->map->inode))
		hunt->fd = wm_take_fd(&fd);
	return hunt->fd >= 0;
}

static bool try_descriptors(struct hunt *hunt)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/fd", hunt->map->tid);
	DIR *directory = opendir(path);

	for (struct dirent *entry; directory && hunt->fd < 0 && (entry = readdir(directory));)
		try_path(hunt, "%s/%s", path, entry->d_name);
	if (directory)
		closedir(directory);
	return hunt->fd >= 0;
}

static bool find_file(const struct wm_witness *witness, struct hunt *hunt)
{
	const struct wm_mmap *map = hunt->map;
	const struct wm_process *process = wm_machine_process(&witness->tracker->machine, map->pid);

	if (try_path(hunt, "%s", map->path) ||
	    try_path(hunt, "/proc/%d/root%s", map->tid, map->path) ||
	    try_path(hunt, "/proc/%d/root%s", map->pid, map->path) ||
	    try_path(hunt, "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, map->pid, map->start,
		     map->start + map->length) ||
	    try_path(hunt, "/proc/%d/exe", map->tid) || try_descriptors(hunt))
		return true;
	/* A short process has gone already, but its container has not. */
	if (process && try_path(hunt, "/proc/%d/root%s", process->parent_pid, map->path))
		return true;
	wm_vec_each(root, &witness->roots)
		if (try_path(hunt, "/proc/self/fd/%d%s", root->fd, map->path))
			return true;
	return false;
}

/* The descriptor that we keep of a task's root directory; -1 if that is ours. */
static int root_of(struct wm_witness *witness, int32_t tid)
{
	WM_AUTO_CLOSE int fd = wm_proc_open_other_root(tid);
	struct stat status;

	if (fd < 0 || fstat(fd, &status) < 0)
		return -1;

	size_t known = witness->roots.count;
	struct wm_foreign_root *root = wm_table_put(
		&witness->roots, &((struct wm_root_key){ status.st_dev, status.st_ino }));

	if (witness->roots.count > known)
		root->fd = wm_take_fd(&fd);
	return root ? root->fd : -1;
}

static int examine(struct wm_witness *witness, const struct wm_record *record,
		   struct wm_sighting *sighting, struct wm_file_note *note)
{
	struct wm_binary *binary = &sighting->binary;
	struct wm_sources *sources = &witness->tracker->sources;
	struct hunt hunt = {
		&record->mmap, -1,
		.problem = "it was deleted or replaced before the recorder could open it"
	};

	if (!find_file(witness, &hunt)) {
		*binary = (struct wm_binary){ .problem = hunt.problem };
		return 0;
	}

	WM_AUTO_CLOSE int fd = hunt.fd;
	struct wm_proc_status status;
	int32_t tid =
		wm_nearest_living(sources->machine, &sources->origin, record->mmap.pid, &status);
	struct wm_access target = { status.credentials, tid ? root_of(witness, tid) : -1 };

	if (wm_written_after(&hunt.status,
			     wm_origin_wall_time_bound(&sources->origin, record->sample.time))) {
		*binary = (struct wm_binary){
			.problem = "it was overwritten before the recorder could read it"
		};
		return 0;
	}
	*binary = (struct wm_binary){};
	sighting->root = target.root;
	note->user = wm_lesser_rights(target.credentials, hunt.status.st_uid, hunt.status.st_gid);
	note->contained = target.root >= 0;
	if (wm_binaries_open(&sources->binaries, wm_take_fd(&fd), record->mmap.path, &target,
			     &binary->object) < 0)
		return -ENOMEM;
	binary->not_elf = !binary->object;
	binary->problem = binary->object ? NULL : "it is not an ELF file";
	note->modified = WM_MAX(wm_timespec_ns(hunt.status.st_mtim), UINT64_C(1));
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

static int look_again(struct wm_witness *witness, const struct wm_record *record,
		      struct wm_sighting *sighting)
{
	struct wm_file_note note = {
		.path = record->mmap.path,
		.verified = true,
		.inode = record->mmap.inode,
		.since = record->sample.time,
	};
	int rc = examine(witness, record, sighting, &note);

	if (rc < 0 || says_the_same(&note, &sighting->note))
		return rc;
	sighting->note = note;
	sighting->noted_in = UINT64_MAX;
	return wm_dsos_note(&witness->tracker->machine.dsos, &note);
}

static int look_at_file(struct wm_witness *witness, const struct wm_record *record,
			struct wm_binary *binary)
{
	struct wm_sighting *sighting = wm_table_put(&witness->files, &record->mmap.inode);

	if (!sighting)
		return -ENOMEM;

	bool is_known = sighting->binary.object && wm_object_unchanged(sighting->binary.object);
	int rc = is_known ? 0 : look_again(witness, record, sighting);

	sighting->note.path = record->mmap.path;
	if (rc == 0 && sighting->noted_in != witness->stretch)
		wm_file_note_encode(&sighting->note, witness->notes);
	sighting->noted_in = witness->stretch;
	*binary = sighting->binary;
	return rc;
}

static bool is_root_used(const struct wm_witness *witness, const struct wm_foreign_root *root)
{
	wm_vec_each(sighting, &witness->files)
		if (sighting->binary.object && sighting->root == root->fd)
			return true;
	return false;
}

void wm_witness_release(struct wm_witness *witness)
{
	wm_vec_each(sighting, &witness->files)
		if (sighting->binary.object &&
		    !wm_vec_has(&witness->tracker->sources.binaries.objects,
				sighting->binary.object))
			sighting->binary.object = NULL;
	for (size_t i = witness->roots.count; i-- > 0;) {
		if (is_root_used(witness, &witness->roots.items[i]))
			continue;
		close(witness->roots.items[i].fd);
		wm_table_remove(&witness->roots, &witness->roots.items[i]);
	}
}

int wm_witness_mapping(struct wm_witness *witness, const struct wm_record *record)
{
	struct wm_machine *machine = &witness->tracker->machine;
	const struct wm_mmap *map = &record->mmap;
	struct wm_binary binary;

	if (!(map->prot & PROT_EXEC) || !map->inode.number ||
	    wm_mapping_kind(map->path, true) != WM_DSO_FILE)
		return wm_machine_apply(machine, record);

	int rc = look_at_file(witness, record, &binary);

	if (rc == 0)
		rc = wm_machine_apply(machine, record);
	if (rc < 0)
		return rc;

	uint32_t dso = wm_dsos_add_file(&machine->dsos, map, record->sample.time);

	return dso == WM_NONE
		       ? -ENOMEM
		       : wm_binaries_assign(&witness->tracker->sources.binaries, dso, binary);
}

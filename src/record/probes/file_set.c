#include "record/probes/file_set.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>

#include "base/os/file.h"
#include "base/os/proc.h"
#include "record/probes/lookup.h"
#include "record/target/running.h"

void wm_file_set_free(struct wm_file_set *set)
{
	wm_vec_each(file, &set->all)
		wm_code_file_close(*file);
	wm_vec_free(&set->all);
	wm_vec_free(&set->own);
	wm_vec_free(&set->pids);
	wm_table_free(&set->mapped);
}

static bool add_once(wm_code_files *files, struct wm_code_file *file)
{
	return wm_vec_has(files, file) || wm_vec_push(files, file);
}

/* pid is the process whose rights and root the file gets, or 0. Takes over fd, which may be an
 * error. */
static int adopt(struct wm_file_set *set, int fd, const char *path, int32_t pid,
		 struct wm_code_file **file)
{
	WM_AUTO_CLOSE int own = fd;
	struct wm_proc_status process = {};
	struct stat status;

	if (fd < 0 || fstat(fd, &status) < 0)
		return fd < 0 ? fd : wm_negative(-errno);
	wm_vec_each(known, &set->all) {
		if ((*known)->elf->status.st_ino == status.st_ino &&
		    (*known)->elf->status.st_dev == status.st_dev) {
			*file = *known;
			return 0;
		}
	}
	if (!wm_vec_reserve(&set->all, set->all.count + 1))
		return -ENOMEM;
	if (pid)
		wm_proc_read_status(pid, &process);

	struct wm_access access = { process.credentials, pid ? wm_proc_open_other_root(pid) : -1 };
	int rc = wm_code_file_open(wm_take_fd(&own), path, access, set->search, file);

	if (rc == 0)
		set->all.items[set->all.count++] = *file;
	return rc;
}

static int take_mapping(void *context, struct wm_record *record)
{
	struct wm_code_mappings *mappings = context;
	struct wm_mmap map = record->mmap;

	if (record->header.type != WM_RECORD_MMAP2 || !map.inode.number)
		return 0;
	map.path = wm_arena_copy(&mappings->paths, map.path, strlen(map.path));
	return map.path && wm_vec_push(&mappings->all, map) ? 0 : -ENOMEM;
}

int wm_code_mappings_read(int32_t pid, struct wm_code_mappings *mappings)
{
	return wm_describe_running(pid, false, (struct wm_record_sink){ take_mapping, mappings });
}

void wm_code_mappings_free(struct wm_code_mappings *mappings)
{
	wm_vec_free(&mappings->all);
	wm_arena_free(&mappings->paths);
}

static int open_if_mapped(const char *path, const struct wm_mmap *map)
{
	struct stat status;
	WM_AUTO_CLOSE int fd = wm_open_regular(path, &status);

	return fd < 0 ? fd : status.st_ino == map->inode.number ? wm_take_fd(&fd) : -ESTALE;
}

/* Only root may take the first way, which also leads to a file that has been replaced. */
static int open_mapped(const struct wm_mmap *map)
{
	char path[PATH_MAX + 64];

	snprintf(path, sizeof(path), "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, map->tid,
		 map->start, map->start + map->length);

	int fd = open_if_mapped(path, map);

	snprintf(path, sizeof(path), "/proc/%d/root%s", map->tid, map->path);
	fd = fd < 0 ? open_if_mapped(path, map) : fd;
	snprintf(path, sizeof(path), "/proc/%d/exe", map->tid);
	return fd < 0 ? open_if_mapped(path, map) : fd;
}

int wm_file_set_open_mapping(struct wm_file_set *set, const struct wm_mmap *map,
			     struct wm_code_file **file)
{
	size_t known = set->mapped.count;
	struct wm_seen_mapping *seen = wm_table_put(&set->mapped, &map->inode);

	if (!seen || (set->mapped.count > known &&
		      adopt(set, open_mapped(map), map->path, map->tid, &seen->file) == -ENOMEM))
		return -ENOMEM;
	*file = seen->file;
	return 0;
}

int wm_file_set_add_process(struct wm_file_set *set, int32_t pid)
{
	WM_CLEANUP(wm_code_mappings_free) struct wm_code_mappings mappings = {};
	int rc = wm_code_mappings_read(pid, &mappings);

	wm_vec_each(map, &mappings.all) {
		struct wm_code_file *file;

		if (rc < 0 || (rc = wm_file_set_open_mapping(set, map, &file)) < 0)
			return rc;
		if (file && !add_once(&set->own, file))
			return -ENOMEM;
		set->is_incomplete |= !file;
	}
	set->is_incomplete |= !mappings.all.count;
	return rc ?: wm_vec_push(&set->pids, (uint64_t)pid) ? 0 : -ENOMEM;
}

/* Under its real name, which is what a mapping has, and what its debug file is found by. */
static int open_path(struct wm_file_set *set, const char *path, struct wm_code_file **file)
{
	char real[PATH_MAX];

	return adopt(set, wm_open_regular(path, NULL), realpath(path, real) ? real : path, 0, file);
}

/* path is NULL if the file was not found. 1 if it cannot be had. */
static int add_path(struct wm_file_set *set, const char *path, wm_code_files *files)
{
	struct wm_code_file *file = NULL;
	int rc = path ? open_path(set, path, &file) : -ENOENT;

	return rc == -ENOMEM || (rc == 0 && !add_once(files, file)) ? -ENOMEM : rc < 0;
}

/* Appends what the files need, and what that needs. 1 if some cannot be had. */
static int add_libraries(struct wm_file_set *set, wm_code_files *files)
{
	bool lacks_some = false;

	for (size_t i = 0; i < files->count; i++) {
		struct wm_elf *elf = files->items[i]->elf, *program = files->items[0]->elf;
		const char *name;
		char path[PATH_MAX];

		for (size_t n = 0; (name = wm_needed_library(elf, n)); n++) {
			int rc = add_path(set,
					  wm_find_library(name, elf, program, path) ? path : NULL,
					  files);

			if (rc < 0)
				return rc;
			lacks_some |= rc;
		}
	}
	return lacks_some;
}

static int add_command(struct wm_file_set *set, const char *command)
{
	char path[PATH_MAX];
	int rc = add_path(set, wm_find_program(command, path) ? path : NULL, &set->own)
			 ?: add_libraries(set, &set->own);

	set->is_incomplete |= rc > 0;
	return WM_MIN(rc, 0);
}

int wm_file_set_foresee_libraries(struct wm_file_set *set, struct wm_code_file *file)
{
	WM_AUTO_VEC wm_code_files files = {};

	/* Those of a container's file are not ours. */
	if (wm_vec_has(&set->own, file) || file->access.root >= 0)
		return 0;
	return wm_vec_push(&files, file) && add_libraries(set, &files) >= 0 ? 0 : -ENOMEM;
}

int wm_file_set_add_target(struct wm_file_set *set, const struct wm_target *target,
			   const char *command)
{
	WM_AUTO_VEC wm_u64_vec pids = {};

	if (target->command)
		return add_command(set, command);

	int rc = wm_target_list_running(target, &pids);

	wm_vec_each(pid, &pids)
		rc = rc ?: wm_file_set_add_process(set, (int32_t)*pid);
	return rc;
}

/* libssl stands for libssl.so.3, and any path for what was there before an upgrade. */
static bool goes_by(const struct wm_code_file *file, const char *name)
{
	const char *own = strchr(name, '/') ? file->elf->path : wm_code_file_name(file);
	const char *rest = wm_starts_with(own, name) ? own + strlen(name) : NULL;

	return rest && (!rest[0] || wm_starts_with(rest, ".so") ||
			strcmp(rest, " (deleted)") == 0 || (rest[0] == '.' && strstr(name, ".so")));
}

static int find_in_containers(struct wm_file_set *set, const char *path, wm_code_files *found)
{
	wm_vec_each(pid, &set->pids) {
		WM_AUTO_CLOSE int root = wm_proc_open_other_root((int32_t)*pid);
		struct wm_code_file *file = NULL;
		int rc =
			root < 0
				? -ENOENT
				: adopt(set,
					wm_open_as(&(struct wm_access){ .root = root }, path, NULL),
					path, (int32_t)*pid, &file);

		if (rc == -ENOMEM || (rc == 0 && !add_once(found, file)))
			return -ENOMEM;
	}
	return 0;
}

int wm_file_set_find(struct wm_file_set *set, const char *name, wm_code_files *found,
		     struct wm_error *err)
{
	struct wm_elf *program = set->own.count ? set->own.items[0]->elf : NULL;
	struct wm_code_file *file = NULL;
	char path[PATH_MAX];

	wm_vec_each(own, &set->own)
		if (goes_by(*own, name) && !wm_vec_push(found, *own))
			return -ENOMEM;

	int rc = !found->count && name[0] == '/' ? find_in_containers(set, name, found) : 0;

	if (rc < 0 || found->count)
		return rc;
	if (!wm_find_program(name, path) && !wm_find_library(name, program, program, path))
		wm_copy_text(path, sizeof(path), name);
	rc = open_path(set, path, &file);
	if (rc < 0)
		return wm_fail(err, -rc, "%s: %s%s", path,
			       rc == -ENOEXEC ? "not an ELF file for this machine" : strerror(-rc),
			       rc == -ENOENT && !strchr(name, '/') ? "; give its path" : "");
	return wm_vec_push(found, file) ? 0 : -ENOMEM;
}

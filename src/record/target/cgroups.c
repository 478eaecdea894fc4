#include "record/target/cgroups.h"

#include <fcntl.h>
#include <fts.h>
#include <limits.h>
#include <linux/magic.h>
#include <mntent.h>
#include <stdio.h>
#include <sys/vfs.h>

#include "base/os/file.h"

static bool find_hierarchy(char root[PATH_MAX])
{
	FILE *mounts = setmntent("/proc/self/mounts", "re");
	struct mntent entry;
	char strings[2 * PATH_MAX];

	root[0] = '\0';
	while (mounts && getmntent_r(mounts, &entry, strings, sizeof(strings))) {
		bool is_first_version =
			strcmp(entry.mnt_type, "cgroup") == 0 && hasmntopt(&entry, "perf_event");

		if (is_first_version || (!root[0] && strcmp(entry.mnt_type, "cgroup2") == 0))
			snprintf(root, PATH_MAX, "%s", entry.mnt_dir);
		if (is_first_version)
			break;
	}
	if (mounts)
		endmntent(mounts);
	return root[0];
}

static bool is_cgroup(const char *path)
{
	struct statfs system;

	return statfs(path, &system) == 0 &&
	       (system.f_type == CGROUP2_SUPER_MAGIC || system.f_type == CGROUP_SUPER_MAGIC);
}

int wm_cgroup_open(const char *name, struct wm_error *err)
{
	char root[PATH_MAX] = "", path[2 * PATH_MAX];

	if (!(name[0] == '/' && is_cgroup(name)) && !find_hierarchy(root))
		return wm_fail(err, ENOENT,
			       "cannot record the cgroup %s: no cgroup file system is mounted",
			       name);
	snprintf(path, sizeof(path), "%s%s%s", root, name[0] == '/' ? "" : "/", name);

	int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	return fd < 0 ? wm_fail_errno(err, "cannot record the cgroup %s", path) : fd;
}

bool wm_cgroup_is_removed(int cgroup)
{
	return faccessat(cgroup, "cgroup.procs", F_OK, 0) < 0 && errno == ENOENT;
}

/* Visits a directory and all below it, with each one's path from there. */
static int walk(const char *top,
		int (*visit)(const FTSENT *directory, const char *below, void *context),
		void *context)
{
	FTS *tree =
		fts_open((char *[]){ (char *)top, NULL },
			 FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR | FTS_XDEV | FTS_NOSTAT, NULL);
	int rc = tree ? 0 : -errno;

	for (FTSENT *entry; tree && rc == 0 && (entry = fts_read(tree));)
		if (entry->fts_info == FTS_D)
			rc = visit(entry, entry->fts_level ? entry->fts_path + strlen(top) : "/",
				   context);
	if (tree)
		fts_close(tree);
	return rc;
}

static int list_members(const FTSENT *directory, const char *below, void *pids)
{
	WM_AUTO_OUT struct wm_out text = WM_OUT_MEMORY;
	char path[PATH_MAX];
	uint64_t pid;

	(void)below;
	snprintf(path, sizeof(path), "%s/cgroup.procs", directory->fts_path);
	wm_read_file(path, WM_MIB(64), &text);
	for (char *at = (char *)wm_out_string(&text); (pid = strtoull(at, &at, 10));)
		if (!wm_vec_push((wm_u64_vec *)pids, pid))
			return -ENOMEM;
	return text.error;
}

int wm_cgroup_list_processes(int cgroup, wm_u64_vec *pids)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/self/fd/%d", cgroup);
	return walk(path, list_members, pids);
}

/* A cgroup's id is the inode number of its directory. */
static int describe(const FTSENT *directory, const char *below, void *sink)
{
	struct stat status;

	return stat(directory->fts_path, &status) < 0
		       ? 0
		       : wm_synthesize_cgroup(*(struct wm_record_sink *)sink, status.st_ino, below);
}

int wm_cgroups_describe(struct wm_record_sink sink)
{
	char root[PATH_MAX];

	return find_hierarchy(root) ? walk(root, describe, &sink) : 0;
}

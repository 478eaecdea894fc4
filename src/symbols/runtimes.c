#include "symbols/runtimes.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>

#include "base/os/file.h"
#include "base/os/proc.h"
#include "base/text/units.h"

/* File times are as coarse as the kernel's tick, and coarser on some file systems. */
#define TIME_SLACK (2 * WM_SECOND)

static void free_runtime(struct wm_runtime *runtime)
{
	wm_jit_free(runtime->jit);
	wm_close_at(&runtime->access.root);
}

void wm_runtimes_release(struct wm_runtimes *runtimes, const bool *needed)
{
	for (size_t i = runtimes->all.count; i-- > 0;) {
		if (needed[runtimes->all.items[i].key])
			continue;
		free_runtime(&runtimes->all.items[i]);
		wm_table_remove(&runtimes->all, &runtimes->all.items[i]);
	}
}

void wm_runtimes_free(struct wm_runtimes *runtimes)
{
	wm_vec_each(runtime, &runtimes->all)
		free_runtime(runtime);
	wm_table_free(&runtimes->all);
}

/* Pids recur, and a file of an earlier or later process would give names that look right. */
static bool is_of_another_process(const struct wm_runtimes *runtimes, const struct wm_dso *dso,
				  int fd)
{
	const struct wm_origin *origin = runtimes->origin;
	struct statx status;

	if (statx(fd, "", AT_EMPTY_PATH, STATX_MTIME | STATX_BTIME, &status) < 0)
		return false;

	uint64_t modified =
		(uint64_t)status.stx_mtime.tv_sec * WM_SECOND + status.stx_mtime.tv_nsec;
	uint64_t created =
		status.stx_mask & STATX_BTIME ? (uint64_t)status.stx_btime.tv_sec * WM_SECOND : 0;

	if (dso->key.since && origin->header->clock.wall_time &&
	    modified + TIME_SLACK < wm_origin_wall_time_bound(origin, dso->key.since))
		return true;
	/* A map of a process that was running all along is often dumped afterwards. */
	return dso->key.since && origin->modified && created > origin->modified + TIME_SLACK;
}

static int open_file(const struct wm_runtimes *runtimes, const struct wm_runtime *runtime,
		     const char *name, struct stat *status)
{
	char path[PATH_MAX];
	struct stat link;

	if (runtimes->symfs && runtime->access.root < 0) {
		snprintf(path, sizeof(path), "%s%s", runtimes->symfs, name);
		return wm_open_regular(path, status);
	}

	int fd = wm_open_as(&runtime->access, name, status);

	/* A process that we never saw may have been anyone's, and may have left a link. */
	if (fd >= 0 && !runtime->is_seen &&
	    (lstat(name, &link) < 0 || link.st_ino != status->st_ino ||
	     link.st_dev != status->st_dev))
		wm_close_at(&fd);
	return fd;
}

static bool attach(const struct wm_runtimes *runtimes, struct wm_runtime *runtime,
		   enum wm_jit_format format, const char *name)
{
	const struct wm_dso *dso = wm_machine_dso(runtimes->machine, runtime->key);
	struct stat status;
	WM_AUTO_CLOSE int fd = open_file(runtimes, runtime, name, &status);

	if (fd == -EACCES)
		runtime->problem = "the process's user may not read it";
	if (fd < 0)
		return false;
	if (status.st_uid != 0 && status.st_uid != geteuid() &&
	    status.st_uid != runtime->access.credentials.user)
		runtime->problem = "it belongs to another user, so it is not trusted";
	else if (!runtimes->symfs && !wm_origin_is_this_host(runtimes->origin))
		runtime->problem =
			"the recording is from another host; give its files with --symfs";
	else if (!runtimes->symfs && is_of_another_process(runtimes, dso, fd))
		runtime->problem = "it is from another process that had the same pid";
	else
		wm_jit_attach(runtime->jit, format, wm_take_fd(&fd));
	return fd < 0;
}

/* since: what is new was not there at that time. */
static int refresh(const struct wm_runtimes *runtimes, struct wm_runtime *runtime, uint64_t since)
{
	const struct wm_dso *dso = wm_machine_dso(runtimes->machine, runtime->key);
	const struct wm_process *process = wm_machine_process(runtimes->machine, dso->pid);
	char map_name[32];

	snprintf(map_name, sizeof(map_name), "/tmp/perf-%d.map", runtime->own_pid);
	if (!runtime->has_map)
		runtime->has_map = attach(runtimes, runtime, WM_JIT_PERF_MAP, map_name);
	if (!runtime->has_dump && dso->dump_path)
		runtime->has_dump = attach(runtimes, runtime, WM_JIT_DUMP, dso->dump_path);
	runtime->sought_dump = dso->dump_path;
	if (runtime->has_map || runtime->has_dump)
		runtime->problem = NULL;

	int rc = wm_jit_refresh(runtime->jit, since);

	runtime->closed = !runtimes->origin->live || !process || process->jit_dso != runtime->key ||
			  !process->live_threads;
	if (runtime->closed) {
		wm_jit_detach(runtime->jit);
		wm_close_at(&runtime->access.root);
	}
	return rc;
}

/* jitdump files are stamped with CLOCK_MONOTONIC; perf's default is a clock of the kernel's own. */
static bool shares_the_runtimes_clock(const struct wm_origin *origin)
{
	wm_vec_each(event, &origin->header->events)
		if (event->attr.flags & WM_ATTR_USE_CLOCKID &&
		    event->attr.clockid == CLOCK_MONOTONIC)
			return true;
	return false;
}

struct wm_runtime *wm_runtimes_get(struct wm_runtimes *runtimes, uint32_t id)
{
	struct wm_runtime *runtime = wm_table_get(&runtimes->all, &id);
	const struct wm_dso *dso = wm_machine_dso(runtimes->machine, id);
	int32_t pid = dso->pid;
	struct wm_proc_status status;
	struct wm_jit *jit;

	/* A forked child runs generated code before it announces a file of its own. */
	if (runtime && runtime->closed && dso->dump_path && !runtime->sought_dump)
		return refresh(runtimes, runtime, 0) < 0 ? NULL : runtime;
	if (runtime)
		return runtime;
	if (wm_jit_create(&jit) < 0)
		return NULL;
	runtime = wm_table_put(&runtimes->all, &id);
	if (!runtime) {
		wm_jit_free(jit);
		return NULL;
	}
	if (!shares_the_runtimes_clock(runtimes->origin))
		wm_jit_ignore_times(jit);
	*runtime = (struct wm_runtime){
		.key = id,
		.jit = jit,
		.problem =
			"the runtime has written no such file (node needs --perf-basic-prof; "
			"python -X perf; java `jcmd PID Compiler.perfmap`, which may come later)",
		.access = { runtimes->origin->owner, -1 },
		.own_pid = pid,
	};
	if (runtimes->origin->live && wm_proc_read_status(pid, &status) == 0) {
		runtime->access =
			(struct wm_access){ status.credentials, wm_proc_open_other_root(pid) };
		runtime->own_pid = status.own_pid;
		runtime->is_seen = true;
	}
	return refresh(runtimes, runtime, 0) < 0 ? NULL : runtime;
}

int wm_runtimes_refresh(struct wm_runtimes *runtimes, uint64_t now)
{
	int changed = 0;

	wm_vec_each(runtime, &runtimes->all) {
		int rc = runtime->closed ? 0 : refresh(runtimes, runtime, runtimes->last_refresh);

		if (rc < 0)
			return rc;
		changed |= rc;
	}
	runtimes->last_refresh = now;
	return changed;
}

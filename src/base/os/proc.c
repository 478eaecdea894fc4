#include "base/os/proc.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>

#include "base/os/file.h"
#include "base/text/units.h"

enum { REAL, EFFECTIVE };

/* The index-th number after a label, or the last if there are fewer. Names have \n escaped. */
static long number_after(const char *text, const char *label, size_t index, long fallback)
{
	const char *at = strstr(text, label);
	long value = fallback;

	if (!at)
		return fallback;
	at += strlen(label);
	for (size_t i = 0; i <= index && *at == '\t'; i++)
		value = strtol(at, (char **)&at, 10);
	return value;
}

int wm_proc_read_status(int32_t tid, struct wm_proc_status *status)
{
	WM_AUTO_OUT struct wm_out file = WM_OUT_MEMORY;
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/status", tid);
	int rc = wm_read_file(path, WM_MIB(1), &file);

	if (rc < 0)
		return rc;

	const char *text = wm_out_string(&file);

	status->pid = (int32_t)number_after(text, "\nTgid:", 0, -1);
	status->parent_pid = (int32_t)number_after(text, "\nPPid:", 0, -1);
	status->own_pid = (int32_t)number_after(text, "\nNStgid:", SIZE_MAX, status->pid);
	status->own_tid = (int32_t)number_after(text, "\nNSpid:", SIZE_MAX, tid);

	size_t which = number_after(text, "\nUid:", 1, WM_NOBODY) ? EFFECTIVE : REAL;

	status->credentials.user = (uint32_t)number_after(text, "\nUid:", which, WM_NOBODY);
	status->credentials.group = (uint32_t)number_after(text, "\nGid:", which, WM_NOBODY);
	status->seccomp_mode = (uint32_t)number_after(text, "\nSeccomp:", 0, 0);
	status->seccomp_filters =
		(uint32_t)number_after(text, "\nSeccomp_filters:", 0, status->seccomp_mode != 0);
	status->no_new_privileges = number_after(text, "\nNoNewPrivs:", 0, 0);
	return status->pid < 0 ? -ESRCH : 0;
}

static bool is_same_as_ours(int32_t tid, const char *link)
{
	char theirs_path[64], ours_path[64];
	struct stat theirs, ours;

	snprintf(theirs_path, sizeof(theirs_path), "/proc/%d/%s", tid, link);
	snprintf(ours_path, sizeof(ours_path), "/proc/self/%s", link);
	return stat(theirs_path, &theirs) < 0 || stat(ours_path, &ours) < 0 ||
	       (theirs.st_dev == ours.st_dev && theirs.st_ino == ours.st_ino);
}

int wm_proc_open_other_root(int32_t tid)
{
	char path[32];

	if (is_same_as_ours(tid, "root") && is_same_as_ours(tid, "ns/mnt"))
		return -1;
	snprintf(path, sizeof(path), "/proc/%d/root", tid);
	return open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
}

static int list_numbers(const char *path, wm_u64_vec *numbers)
{
	DIR *directory = opendir(path);
	uint64_t number;
	int rc = 0;

	if (!directory)
		return -errno;
	for (struct dirent *entry; rc == 0 && (entry = readdir(directory));)
		if (wm_parse_count(entry->d_name, &number) && !wm_vec_push(numbers, number))
			rc = -ENOMEM;
	closedir(directory);
	return rc;
}

int wm_proc_list_processes(wm_u64_vec *pids)
{
	return list_numbers("/proc", pids);
}

int wm_proc_list_threads(int32_t pid, wm_u64_vec *tids)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/task", pid);
	return list_numbers(path, tids);
}

int wm_proc_read_times(int32_t pid, struct wm_proc_times *times)
{
	/* Fields of stat, counted from 1. */
	enum { STATE = 3, USER = 14, SYSTEM, CHILDREN_USER, CHILDREN_SYSTEM, THREADS = 20 };
	WM_AUTO_OUT struct wm_out file = WM_OUT_MEMORY;
	uint64_t fields[THREADS + 1] = {}, tick = WM_SECOND / (uint64_t)sysconf(_SC_CLK_TCK);
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/stat", pid);
	int rc = wm_read_file(path, WM_KIB(64), &file);
	/* The name before them may hold anything, brackets too. */
	char *at = strrchr(wm_out_string(&file), ')');

	if (rc < 0 || !at || strlen(at) < strlen(") S "))
		return rc < 0 ? rc : -ESRCH;

	char state = at[2];

	at += strlen(") S");
	for (size_t i = STATE + 1; i <= THREADS; i++)
		fields[i] = strtoull(at, &at, 10);
	*times = (struct wm_proc_times){
		.ended = (state == 'Z' || state == 'X') && fields[THREADS] <= 1,
		.user = (fields[USER] + fields[CHILDREN_USER]) * tick,
		.system = (fields[SYSTEM] + fields[CHILDREN_SYSTEM]) * tick,
	};
	return 0;
}

/* The kernel gives the first namespace of each kind a fixed inode. */
static bool is_in_namespace(const char *path, ino_t first)
{
	struct stat status;

	return stat(path, &status) == 0 && status.st_ino != first;
}

bool wm_proc_in_pid_namespace(void)
{
	return is_in_namespace("/proc/self/ns/pid", 0xeffffffcU);
}

bool wm_proc_in_user_namespace(void)
{
	return is_in_namespace("/proc/self/ns/user", 0xeffffffdU);
}

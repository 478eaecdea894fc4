#include "base/os/clock.h"

#include <stdio.h>
#include <sys/stat.h>

#include "base/os/file.h"
#include "base/os/proc.h"

/* The kernel gives the machine's own time namespace a fixed inode. */
#define FIRST_NAMESPACE 0xeffffffaU

enum { MAX_ANCESTORS = 64 };

/* pid 0 is this process, whatever number /proc has for it. */
static void locate(char path[static 64], int32_t pid, const char *name)
{
	if (pid)
		snprintf(path, 64, "/proc/%d/%s", pid, name);
	else
		snprintf(path, 64, "/proc/self/%s", name);
}

/* 0 if it cannot be told. */
static ino_t namespace_of(int32_t pid, const char *link)
{
	struct stat status;
	char path[64];

	locate(path, pid, link);
	return stat(path, &status) == 0 ? status.st_ino : 0;
}

/* The first line is "monotonic SECONDS NANOSECONDS", of the namespace that children will get. */
static bool read_offset_for_children(int32_t pid, int64_t *offset)
{
	char path[64], line[128], *rest;

	locate(path, pid, "timens_offsets");
	if (wm_read_line(path, line, sizeof(line)) < 0 || !line[0])
		return false;

	uint64_t seconds = (uint64_t)strtoll(line + strcspn(line, " "), &rest, 10);

	*offset = (int64_t)(seconds * WM_SECOND + strtoull(rest, NULL, 10));
	return true;
}

bool wm_clock_offset_of(int32_t pid, int64_t *offset)
{
	ino_t own = namespace_of(pid, "ns/time");
	struct wm_proc_status status;

	if (!own)
		return false;
	if (own == FIRST_NAMESPACE) {
		*offset = 0;
		return true;
	}
	/* After unshare, the process's own offset is told only by an ancestor. */
	for (int i = 0; i < MAX_ANCESTORS && namespace_of(pid, "ns/time_for_children") != own;
	     i++) {
		if (wm_proc_read_status(pid ?: getpid(), &status) < 0 || status.parent_pid <= 0)
			return false;
		pid = status.parent_pid;
	}
	return read_offset_for_children(pid, offset);
}

/* A running process with threads cannot change its time namespace, so this is read only once. */
int64_t wm_own_clock_offset(void)
{
	static int64_t known = INT64_MIN;
	int64_t offset = __atomic_load_n(&known, __ATOMIC_RELAXED);

	if (wm_likely(offset != INT64_MIN))
		return offset;
	if (!wm_clock_offset_of(0, &offset))
		offset = 0;
	__atomic_store_n(&known, offset, __ATOMIC_RELAXED);
	return offset;
}

#include "record/collector_tids.h"

#include <dirent.h>
#include <stdio.h>

#include "base/file.h"

enum { MAX_REMEMBERED = 65536 };

int32_t wm_task_status(int32_t pid, int32_t tid, const char *field)
{
	WM_AUTO_OUT struct wm_out status = WM_OUT_MEMORY;
	char path[64], label[32];

	snprintf(path, sizeof(path), "/proc/%d/task/%d/status", pid, tid);
	snprintf(label, sizeof(label), "\n%s:\t", field);
	if (wm_read_file(path, WM_MIB(1), &status) < 0)
		return -1;

	const char *line = strstr(wm_out_string(&status), label);

	if (!line)
		return -1;
	return (int32_t)strtol(memrchr(line, '\t', 1 + strcspn(line + 1, "\n")), NULL, 10);
}

static void learn_new_threads(struct wm_tid_map *map, int32_t pid)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/task", pid);

	DIR *tasks = opendir(path);

	if (!tasks)
		return;
	for (struct dirent *entry; (entry = readdir(tasks));) {
		int32_t tid = (int32_t)strtol(entry->d_name, NULL, 10);

		if (!tid || wm_table_get(&map->seen, &tid) || !wm_table_put(&map->seen, &tid))
			continue;

		struct wm_own_tid key = { pid, wm_task_status(pid, tid, "NSpid") };
		struct wm_tid_pair *pair = wm_table_put(&map->pairs, &key);

		if (pair)
			pair->tid = tid;
	}
	closedir(tasks);
}

int32_t wm_tid_map_find(struct wm_tid_map *map, int32_t pid, int32_t own_pid, int32_t own_tid)
{
	struct wm_own_tid key = { pid, own_tid };

	if (own_tid <= 0)
		return -1;
	if (own_pid == pid)
		return own_tid;
	if (own_tid == own_pid)
		return pid;
	/* Ids recur, so even one that we know may have passed to a new thread. */
	if (map->scanned_pid != pid)
		learn_new_threads(map, pid);
	map->scanned_pid = pid;

	const struct wm_tid_pair *pair = wm_table_get(&map->pairs, &key);

	return pair ? pair->tid : -1;
}

void wm_tid_map_next_pass(struct wm_tid_map *map)
{
	map->scanned_pid = 0;
	if (map->seen.count > MAX_REMEMBERED)
		wm_tid_map_free(map);
}

void wm_tid_map_free(struct wm_tid_map *map)
{
	wm_table_free(&map->pairs);
	wm_table_free(&map->seen);
}

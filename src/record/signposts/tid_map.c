#include "record/signposts/tid_map.h"

#include <fcntl.h>
#include <stdio.h>

#include "base/os/directory.h"
#include "base/os/proc.h"

enum { MAX_REMEMBERED = 65536 };

static void learn(struct wm_tid_map *map, int32_t tid, uint64_t inode)
{
	struct wm_seen_tid *seen = wm_table_put(&map->seen, &tid);
	struct wm_proc_status status;

	if (!seen || seen->inode == inode || wm_proc_read_status(tid, &status) < 0)
		return;

	struct wm_own_tid key = { status.pid, status.own_tid };
	struct wm_tid_pair *pair = wm_table_put(&map->pairs, &key);

	if (!pair)
		return;
	pair->tid = tid;
	seen->inode = inode;
}

static void learn_new_threads(struct wm_tid_map *map, int32_t pid)
{
	WM_AUTO_DIRECTORY struct wm_directory threads = {};
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/task", pid);
	wm_directory_read(AT_FDCWD, path, &threads);
	wm_vec_each(entry, &threads)
		learn(map, (int32_t)strtol((*entry)->d_name, NULL, 10), (*entry)->d_ino);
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

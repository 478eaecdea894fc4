/* From the id by which a thread knows itself to the id that its samples have. */
#pragma once

#include "base/table.h"

/* Zero-initialised is empty. */
struct wm_tid_map {
	WM_TABLE(struct wm_tid_pair {
		struct wm_own_tid {
			int32_t pid;
			int32_t own_tid;
		} key;
		int32_t tid;
	}) pairs;
	WM_TABLE(struct wm_seen_tid {
		int32_t key;
		uint64_t inode; /* in /proc, where each thread that has this tid gets another */
	}) seen;
	int32_t scanned_pid; /* in this pass */
};

/* -1 if the thread is in another pid namespace and has died, or if it names itself wrongly. */
int32_t wm_tid_map_find(struct wm_tid_map *map, int32_t pid, int32_t own_pid, int32_t own_tid);
void wm_tid_map_next_pass(struct wm_tid_map *map);
void wm_tid_map_free(struct wm_tid_map *map);

/* Records that the recorder makes up, for what happened before a recording began. */
#pragma once

#include <sys/mman.h>

#include "abi/record.h"

struct wm_record_taker {
	int (*take)(void *context, struct wm_record *record);
	void *context;
};

static inline struct wm_record wm_made_up(uint32_t type, uint16_t misc, int32_t pid, int32_t tid,
					  uint64_t time)
{
	return (struct wm_record){ .header = { type, misc },
				   .sample = { .pid = pid, .tid = tid, .time = time } };
}

/* A FORK that hands down no mappings, and a COMM unless name is NULL. */
static inline int wm_make_up_thread(struct wm_record_taker taker, int32_t parent_pid, int32_t pid,
				    int32_t tid, const char *name, uint64_t time)
{
	struct wm_record record = wm_made_up(WM_RECORD_FORK, WM_MISC_FORK_EXEC, pid, tid, time);
	int32_t parent = tid == pid ? parent_pid : pid;

	record.task = (struct wm_task){ pid, parent, tid, parent, time };
	int rc = taker.take(taker.context, &record);

	record = wm_made_up(WM_RECORD_COMM, 0, pid, tid, time);
	record.comm = (struct wm_comm){ pid, tid, name };
	return rc < 0 || !name ? rc : taker.take(taker.context, &record);
}

static inline int wm_make_up_mapping(struct wm_record_taker taker, const struct wm_mmap *map,
				     uint64_t time)
{
	uint16_t misc = WM_MODE_USER | (map->prot & PROT_EXEC ? 0 : WM_MISC_MMAP_DATA);
	struct wm_record record = wm_made_up(WM_RECORD_MMAP2, misc, map->pid, map->tid, time);

	record.mmap = *map;
	return taker.take(taker.context, &record);
}

static inline int wm_make_up_kernel_mapping(struct wm_record_taker taker, const char *name,
					    uint64_t start, uint64_t length, uint64_t offset)
{
	struct wm_record record = wm_made_up(WM_RECORD_MMAP, WM_MODE_KERNEL, 0, 0, 0);

	record.mmap = (struct wm_mmap){
		.pid = -1, .start = start, .length = length, .offset = offset, .path = name
	};
	return taker.take(taker.context, &record);
}

static inline int wm_make_up_cgroup(struct wm_record_taker taker, uint64_t id, const char *path)
{
	struct wm_record record = wm_made_up(WM_RECORD_CGROUP, 0, 0, 0, 0);

	record.cgroup.id = id;
	record.cgroup.path = path;
	return taker.take(taker.context, &record);
}

/* Records that the recorder synthesizes, for what happened before a recording began. */
#pragma once

#include <sys/mman.h>

#include "abi/record.h"

struct wm_record_sink {
	int (*take)(void *context, struct wm_record *record);
	void *context;
};

static inline struct wm_record wm_synthesize(uint32_t type, uint16_t misc, int32_t pid, int32_t tid,
					     uint64_t time)
{
	return (struct wm_record){ .header = { type, misc },
				   .sample = { .pid = pid, .tid = tid, .time = time } };
}

/* A FORK that hands down no mappings, and a COMM unless name is NULL. */
static inline int wm_synthesize_thread(struct wm_record_sink sink, int32_t parent_pid, int32_t pid,
				       int32_t tid, const char *name, uint64_t time)
{
	struct wm_record record = wm_synthesize(WM_RECORD_FORK, WM_MISC_FORK_EXEC, pid, tid, time);
	int32_t parent = tid == pid ? parent_pid : pid;

	record.task = (struct wm_task){ pid, parent, tid, parent, time };
	int rc = sink.take(sink.context, &record);

	record = wm_synthesize(WM_RECORD_COMM, 0, pid, tid, time);
	record.comm = (struct wm_comm){ pid, tid, name };
	return rc < 0 || !name ? rc : sink.take(sink.context, &record);
}

static inline int wm_synthesize_mapping(struct wm_record_sink sink, const struct wm_mmap *map,
					uint64_t time)
{
	uint16_t misc = WM_MODE_USER | (map->prot & PROT_EXEC ? 0 : WM_MISC_MMAP_DATA);
	struct wm_record record = wm_synthesize(WM_RECORD_MMAP2, misc, map->pid, map->tid, time);

	record.mmap = *map;
	return sink.take(sink.context, &record);
}

static inline int wm_synthesize_kernel_mapping(struct wm_record_sink sink, const char *name,
					       uint64_t start, uint64_t length, uint64_t offset)
{
	struct wm_record record = wm_synthesize(WM_RECORD_MMAP, WM_MODE_KERNEL, 0, 0, 0);

	record.mmap = (struct wm_mmap){
		.pid = -1, .start = start, .length = length, .offset = offset, .path = name
	};
	return sink.take(sink.context, &record);
}

static inline int wm_synthesize_cgroup(struct wm_record_sink sink, uint64_t id, const char *path)
{
	struct wm_record record = wm_synthesize(WM_RECORD_CGROUP, 0, 0, 0, 0);

	record.cgroup.id = id;
	record.cgroup.path = path;
	return sink.take(sink.context, &record);
}

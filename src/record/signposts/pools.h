/* The pools that a collector holds: switching them on and off, and telling whose each stream is. */
#pragma once

#include "record/signposts/admitted.h"
#include "record/signposts/pool_reader.h"

struct wm_held_pool {
	struct wm_pool_reader reader;
	struct wm_signpost_switch *shared;
	int fd; /* opened by us, so that it has none of the target's locks */
	uint64_t inode;
	bool was_sent;  /* by a process that was started with our token */
	bool sandboxed; /* some thread of it was seen to be */
	bool abandoned; /* no process has it any more */
};

/* Zero-initialised but for the first two members is empty. */
struct wm_pools {
	uint32_t token;
	struct wm_admitted_set *processes;
	WM_VEC(struct wm_held_pool) all;
	size_t passes;
	size_t strangers; /* streams that should have been ours, by their token */
};

/*
 * Takes a pool that a process has, by borrowed descriptors, and switches it on. -EPROTO if it is
 * not one that we can safely read, and -EBUSY if another recorder has it.
 */
int wm_pools_add(struct wm_pools *pools, int switch_fd, int pool_fd, int32_t pid, int32_t own_pid,
		 bool was_sent);
/* Switches off a pool that is not wanted, if it has our token. */
void wm_pools_refuse(const struct wm_pools *pools, int switch_fd);

/* A pass is a look and then a read. In the last, no stream waits for its process to be admitted. */
void wm_pools_look(struct wm_pools *pools, struct wm_tid_map *tids, bool is_last);
void wm_pools_read(struct wm_pools *pools, struct wm_batcher *batcher, uint64_t bytes);

void wm_pools_switch_off(struct wm_pools *pools);
/* Gives their memory back. */
void wm_pools_free(struct wm_pools *pools);

/*
 * Follows a directory in which a rotating or flight recorder puts its finished files, whose names
 * end in a dot and a number. It lists the directory, which works on every file system, and cannot
 * miss a file as a queue of events can.
 */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "base/table.h"

/* A recorder that starts again uses the same names, and perhaps the same inodes. */
struct wm_watched_key {
	uint64_t inode;
	uint64_t size;
	uint64_t modified;
};

struct wm_watched {
	struct wm_watched_key key;
	const char *path;
	uint64_t number;
	uint64_t missed; /* how many files just before it came and went between two scans */
	bool done;       /* set by the caller, and kept while the file stays as it is */
};

/* Zero-initialised, but for directory, is ready. */
struct wm_watch {
	const char *directory;
	WM_VEC(struct wm_watched) files; /* the oldest first */
	struct wm_arena paths;
};

/* Brings files up to date. */
int wm_watch_scan(struct wm_watch *watch, struct wm_error *err);
void wm_watch_free(struct wm_watch *watch);

/* The processes whose signposts a collector takes. */
#pragma once

#include "base/table.h"

struct wm_admitted {
	int32_t key;         /* pid */
	int32_t own_pid;     /* in its own namespace; 0 until that is needed */
	uint64_t found_dead; /* the start of that pass; 0 while it lives */
	uint64_t exec_time;
	uint64_t old_limit;
	uint64_t network;   /* the namespace in which we listen for its sake, or 0 */
	uint32_t search_in; /* passes since an exec that could not pass our token on; else 0 */
	bool attached;      /* or that was tried */
};

/* Zero-initialised is empty. */
struct wm_admitted_set {
	WM_TABLE(struct wm_admitted) all;
	size_t next_check;
	int64_t clock_offset; /* the last that could be read */
};

struct wm_admitted *wm_admit(struct wm_admitted_set *set, int32_t pid);
/* Also admits a living process whose FORK record was lost. */
bool wm_is_admitted(struct wm_admitted_set *set, int32_t pid);

/*
 * The pid of a process that knows itself by own_pid, and shares a pool with the process finder.
 * 0 if there is none by that name in another pid namespace.
 */
int32_t wm_find_relative(struct wm_admitted_set *set, int32_t finder, int32_t finders_own_pid,
			 int32_t own_pid);
/* Of its time namespace. One that has ended is taken to be like the one before it. */
int64_t wm_admitted_clock_offset(struct wm_admitted_set *set, int32_t pid);

/*
 * Which file each of a process's descriptors stands for, followed through its system calls.
 *
 * Those calls reach us late, when /proc may already show another file under the number. So a name
 * from /proc holds only from the moment at which it was read, and until the next close.
 */
#pragma once

#include "base/vec.h"
#include "record/activity/syscalls.h"

/* Zero-initialised knows none. */
struct wm_open_files {
	WM_VEC(struct wm_known_file {
		char *name;     /* NULL if it is not known */
		uint64_t since; /* when /proc was asked; else 0 */
		bool survives_exec;
	}) by_descriptor;
};

void wm_open_files_free(struct wm_open_files *files);

/* Asks /proc about all that the process has now. */
int wm_open_files_survey(struct wm_open_files *files, int32_t pid);
/* Gives a new process what its parent had at this time. */
int wm_open_files_inherit(struct wm_open_files *files, const struct wm_open_files *parent,
			  uint64_t time);
void wm_open_files_exec(struct wm_open_files *files);

/* NULL if it is not known. It lasts until the next change. */
const char *wm_open_files_name(struct wm_open_files *files, int32_t pid, uint64_t descriptor,
			       uint64_t time);

/* Another thread may get a number back before its close has returned, so there are two steps. */
void wm_open_files_enter(struct wm_open_files *files, const struct wm_thread_call *call);
/* file is the one that the call opened or was given; NULL if it is not known. */
int wm_open_files_leave(struct wm_open_files *files, const struct wm_thread_call *call,
			const char *file);

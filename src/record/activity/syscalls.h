/* This architecture's system calls: their names, and what they do to files, memory and tasks. */
#pragma once

#include "perfdata/payload/activity.h"

enum wm_call_effect {
	WM_CALL_PLAIN,
	WM_CALL_OPEN,
	WM_CALL_MAKE, /* a descriptor that has no path */
	WM_CALL_CLOSE,
	WM_CALL_CLOSE_RANGE,
	WM_CALL_DUP,
	WM_CALL_FCNTL,
	WM_CALL_IOCTL,

	WM_CALL_MMAP,
	WM_CALL_MUNMAP,
	WM_CALL_MREMAP,
	WM_CALL_BRK,

	WM_CALL_CLONE,
	WM_CALL_EXEC,
	WM_CALL_EXIT,
};

enum { WM_CALL_ARGUMENTS = 6, WM_SYSCALL_NUMBERS = 1024 };

/* Arguments count from 1, and 0 means that there is none. */
struct wm_syscall {
	const char *name; /* NULL if it is newer than the headers that waymark was built with */
	enum wm_call_effect effect;
	enum wm_file_use use;
	uint8_t descriptor;
	uint8_t path;
	uint8_t flags;    /* that may hold O_CLOEXEC */
	const char *made; /* what the descriptor of WM_CALL_MAKE is called */
};

/* Fills in a zeroed table, by number. */
void wm_syscalls_list(struct wm_syscall calls[WM_SYSCALL_NUMBERS]);

/* One call of a thread. */
struct wm_thread_call {
	const struct wm_syscall *kind;
	int64_t number;
	uint64_t arguments[1 + WM_CALL_ARGUMENTS]; /* the first is always 0 */
	uint64_t begin;
	int64_t result;
};

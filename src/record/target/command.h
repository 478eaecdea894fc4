/* The command to record. It is forked first, and waits for the word before it execs. */
#pragma once

#include <sys/resource.h>
#include <sys/types.h>

#include "base/error.h"

struct wm_command {
	pid_t pid;
	const char *name;
	int channel; /* to the child, until it execs */
	int pidfd;   /* readable once it has ended; -1 on older kernels */
	uid_t user;  /* these two are -1 unless it runs as another user */
	gid_t group;

	bool ended;
	int status; /* as a shell gives it; -1 if someone else took it */
	struct rusage usage;
};

/* A shell's statuses. That of a command that a signal ended is WM_KILLED plus its number. */
enum { WM_NOT_RUNNABLE = 126, WM_NOT_FOUND = 127, WM_KILLED = 128 };

#define WM_NO_COMMAND ((struct wm_command){ .channel = -1, .pidfd = -1, .user = -1, .group = -1 })

/*
 * The child has the caller's signal handling and limits as they are now, and its environment with
 * variables (NAME=VALUE, until a NULL) added. Both that and user may be NULL.
 */
int wm_command_prepare(struct wm_command *command, char *const *argv, char *const *variables,
		       const char *user, struct wm_error *err);
/* If the exec fails, so does this, and the status is 127 or 126. */
int wm_command_start(struct wm_command *command, struct wm_error *err);
/* Waits at most timeout nanoseconds, or without end for UINT64_MAX. Returns ended. */
bool wm_command_wait(struct wm_command *command, uint64_t timeout);
/* Sends a signal, unless that is 0, and gives the command a moment to end. Returns ended. */
bool wm_command_stop(struct wm_command *command, int number);
/* A command that was not started exits; one that was runs on. */
void wm_command_free(struct wm_command *command);

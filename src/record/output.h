/*
 * The file that a recording goes to. It has a temporary name until the recording has really
 * started; only then does the last one give way, as NAME.old.
 */
#pragma once

#include <sys/types.h>

#include "base/error.h"

struct wm_output {
	int fd;
	const char *path;
	char *temporary; /* NULL once it has its name */
};

/* Who gets the files; -1 for both leaves them the recorder's. */
struct wm_owner {
	uid_t user;
	gid_t group;
};

/* path must outlive output. Close it even on failure. */
int wm_output_create(struct wm_output *output, const char *path, struct wm_error *err);
void wm_give_file(int fd, const char *path, struct wm_owner owner, struct wm_warnings *warnings);
int wm_output_publish(struct wm_output *output, struct wm_error *err);
/* Removes a file that was not published. */
void wm_output_close(struct wm_output *output);

/*
 * The file that a recording goes to. It has a temporary name until the recording has really
 * started; only then does the last one give way, as NAME.old. A recording that is still being
 * written never gives way.
 */
#pragma once

#include "base/os/output_path.h"

/* Who gets the files; -1 for both leaves them the recorder's. */
struct wm_owner {
	uid_t user;
	gid_t group;
};

struct wm_output_file {
	int fd;
	const char *path; /* where users find the file */
	struct wm_output_path place;
	struct wm_owner owner;
	struct wm_warnings *warnings;
	char temporary[NAME_MAX + 1]; /* empty once the file is published, and for a device */
	char moved_to[PATH_MAX];
};

#define WM_NO_OUTPUT_FILE ((struct wm_output_file){ .fd = -1, .place = WM_NO_OUTPUT_PATH })

/* Creates a locked, private file that is not there yet, for its owner. Returns the descriptor. */
int wm_create_recording(int directory, const char *name, struct wm_owner owner,
			struct wm_warnings *warnings);

/* path must outlive output. Close it even on failure. */
int wm_output_file_create(struct wm_output_file *output, const char *path, struct wm_owner owner,
			  struct wm_warnings *warnings, struct wm_error *err);
/* The file keeps its temporary name, with a warning, if it cannot have the other. */
void wm_output_file_publish(struct wm_output_file *output);
/* Once the file is complete: follows it if it was renamed, and restores it if it was removed. */
int wm_output_file_finish(struct wm_output_file *output, struct wm_error *err);
/* Removes a file that was not published. */
void wm_output_file_close(struct wm_output_file *output);

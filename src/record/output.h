/*
 * The file that a recording goes to. It has a temporary name until the recording has really
 * started; only then does the last one give way, as NAME.old.
 */
#pragma once

#include "base/error.h"

struct wm_output {
	int fd;
	const char *path;
	char *temporary; /* NULL once it has its name */
};

/* path must outlive output. Close it even on failure. */
int wm_output_create(struct wm_output *output, const char *path, struct wm_error *err);
int wm_output_publish(struct wm_output *output, struct wm_error *err);
/* Removes a file that was not published. */
void wm_output_close(struct wm_output *output);

/*
 * Where an output goes. The target, or anyone else who may write to the directory, could leave a
 * link there to have us overwrite some other file. So the path is walked once, here, and all later
 * steps name the file relative to its open directory.
 */
#pragma once

#include <limits.h>
#include <sys/stat.h>

#include "base/error.h"

struct wm_output_path {
	int directory; /* a path descriptor, or -1 */
	char name[NAME_MAX + 1];
	struct stat status; /* of what has the name now; st_mode is 0 if nothing has */
	bool is_descriptor; /* the name is a link in /proc, as behind /dev/stdout */
};

#define WM_NO_OUTPUT_PATH ((struct wm_output_path){ .directory = -1 })

/*
 * Follows links of our own and of root's. Another user's link may only be a directory of the path,
 * and lead to a directory of that user's. Close the result even on failure.
 */
int wm_output_path_open(struct wm_output_path *output, const char *path, struct wm_error *err);
void wm_output_path_close(struct wm_output_path *output);

/* Gives a name beside the output that is unlikely to be in use. */
void wm_output_path_temporary_name(const struct wm_output_path *output,
				   char name[static NAME_MAX + 1]);

/* A recorder locks its file, so that no other waymark removes or replaces it meanwhile. */
void wm_lock_recording(int fd, bool lock);
bool wm_is_locked_recording(int directory, const char *name);

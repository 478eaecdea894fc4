/* The names in a directory, in order. */
#pragma once

#include <dirent.h>

#include "base/macros.h"

/* Zero-initialised is empty. wm_vec_each walks it. */
struct wm_directory {
	struct dirent **items;
	size_t count;
};

#define WM_AUTO_DIRECTORY WM_CLEANUP(wm_directory_free)

/* Leaves out names that begin with a dot. Numbers in names sort by their value. */
int wm_directory_read(int at, const char *path, struct wm_directory *directory);
void wm_directory_free(struct wm_directory *directory);

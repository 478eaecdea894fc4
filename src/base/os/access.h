/*
 * Opens the files that a target names: its perf map, its debug link, the sources in its DWARF. Root
 * must read nothing on a target's word that the target could not read itself, so each such file is
 * opened inside the target's root directory and with its user's rights.
 */
#pragma once

#include <sys/stat.h>

#include "base/macros.h"

enum { WM_NOBODY = 65534 };

/* Who a target is. Zero-initialised is root, outside any container. */
struct wm_credentials {
	uint32_t user;
	uint32_t group;
};

struct wm_access {
	struct wm_credentials credentials;
	int root; /* a directory descriptor, or -1 for our own root */
};

/* As wm_open_regular, which it is for a NULL access. Files of /proc are refused. */
int wm_open_as(const struct wm_access *access, const char *path, struct stat *status);

/* A file speaks for its owner too, so what it names gets the lesser of the two's rights. */
static inline struct wm_credentials wm_lesser_rights(struct wm_credentials known, uid_t owner,
						     gid_t group)
{
	return known.user ? known : (struct wm_credentials){ owner, group };
}

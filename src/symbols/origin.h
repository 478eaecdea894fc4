/* Where a recording was made, which decides how far this machine's files can speak for it. */
#pragma once

#include "base/os/proc.h"
#include "machine/machine.h"
#include "object/object.h"
#include "perfdata/layout/header.h"

struct wm_origin {
	const struct wm_header *header;
	bool live;         /* it is being recorded here and now */
	uint64_t modified; /* when its file was last written, on the wall clock; 0 if unknown */
	struct wm_credentials owner; /* of its file; or while it is live, of the command */
};

/* Whether nothing says that it is from another host, or from another kernel. */
bool wm_origin_is_this_host(const struct wm_origin *origin);
bool wm_origin_is_this_kernel_release(const struct wm_origin *origin);

/* A wall-clock time by which a sample time had passed; UINT64_MAX if none is known. */
uint64_t wm_origin_wall_time_bound(const struct wm_origin *origin, uint64_t time);

/*
 * Whose rights the files get that a recorded binary names. A container's root is gone by now, and
 * its paths mean other files here, so it gets only what anyone may read.
 */
struct wm_access wm_origin_access(const struct wm_origin *origin, const struct wm_dso *dso);

/*
 * While recording: the status of a process, or if that has ended, of its nearest recorded ancestor.
 * Returns whose it is. If none is left, that is 0, and the status has only the command's user.
 */
int32_t wm_nearest_living(const struct wm_machine *machine, const struct wm_origin *origin,
			  int32_t pid, struct wm_proc_status *status);

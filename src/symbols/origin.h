/* Where a recording was made, which decides how far this machine's files can speak for it. */
#pragma once

#include "object/object.h"
#include "perfdata/header.h"

struct wm_origin {
	const struct wm_header *header;
	bool live;         /* it is being recorded here and now */
	uint64_t modified; /* when its file was last written, on the wall clock; 0 if unknown */
};

/* Whether nothing says that it is from another host, or from another kernel. */
bool wm_origin_is_this_host(const struct wm_origin *origin);
bool wm_origin_is_this_kernel_release(const struct wm_origin *origin);

/* A wall-clock time by which a sample time had passed; UINT64_MAX if none is known. */
uint64_t wm_origin_wall_time_bound(const struct wm_origin *origin, uint64_t time);

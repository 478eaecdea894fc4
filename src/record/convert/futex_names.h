/* Names the futexes that lie in variables, once for each process, since a recording has no data
 * symbols. */
#pragma once

#include "perfdata/payload/waits.h"
#include "record/languages/vms.h"

/* Zero-initialised is empty. */
struct wm_futex_names {
	WM_TABLE(struct wm_seen_futex {
		struct wm_seen_futex_key {
			uint64_t address;
			uint64_t born; /* these two tell the process */
			int64_t pid;
		} key;
	}) seen;
	uint32_t named;
};

/* Also to have each named again. */
void wm_futex_names_free(struct wm_futex_names *names);

/* If the note is the first of a wait on such a futex, makes the one that names it, and returns 1.
 */
int wm_futex_names_take(struct wm_futex_names *names, struct wm_vms *vms, int32_t pid,
			const struct wm_wait_note *wait, struct wm_wait_note *name);
